#pragma once

// Edits of a sorted graph that leave what it computes as it is.

#include "engine/model/graph.h"

#include <unordered_map>

namespace quantscope {

using ValueRenames = std::unordered_map<std::string, std::string>;

/// Renames the values wherever the graph or its subgraphs make, read or declare them.
void renameValues(Graph& graph, const ValueRenames& renames);

/// Replaces each If that reads `condition` by the nodes of the branch that `holds` chooses.
void inlineBranches(Graph& graph, const std::string& condition, bool holds);

/// Drops Identity nodes, nodes that repeat an earlier one, and whatever no output depends on.
void removeRedundantNodes(Graph& graph);

/// Gives equal constants one key, so that nodes can be compared by what they compute.
class ConstantKeys {
public:
    [[nodiscard]] std::string keyOf(const Tensor& tensor);

    /// Is equal for nodes that apply the same function. It is empty for one that draws random
    /// numbers or holds subgraphs, which equals no other.
    [[nodiscard]] std::string operationOf(const Node& node);

private:
    std::unordered_map<std::size_t, std::vector<Tensor>> m_byHash;
};

} // namespace quantscope
