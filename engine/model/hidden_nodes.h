#pragma once

// Keeps from ONNX's library the parts of a model that it would stop at. It passes over any node
// that is in a domain which it does not know.

#include "engine/model/graph.h"

#include <unordered_set>

namespace quantscope {

/// Moves the nodes of ONNX's own domain that `isHidden` picks into such a domain.
void hideOperators(GraphFile& file, const std::function<bool(const Node&)>& isHidden);

/// The names of the sparse initializers and sparse Constant nodes, in subgraphs too.
[[nodiscard]] std::unordered_set<std::string> sparseConstantsOf(const Graph& graph);

/// Takes out of a model what ONNX's converter cannot read: sparse constants, and the operators that
/// the standard lacks at the model's opset, such as ONNX Runtime's SimplifiedLayerNormalization.
class HiddenNodes {
public:
    explicit HiddenNodes(GraphFile& file);

    /// Puts them back into a graph that was made from that model.
    [[nodiscard]] Graph restoredIn(Graph graph) const;

private:
    /// A node that defines `names` in place of the entry of `m_taken` that is added next.
    [[nodiscard]] Node standIn(std::vector<std::string> names) const;

    /// Each holds either one Constant node, or the unparsed initializers of one graph.
    std::vector<Graph> m_taken;
};

} // namespace quantscope
