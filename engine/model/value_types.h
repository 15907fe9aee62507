#pragma once

// Element types, by the operators' type constraints. Unlike ONNX's inference, this carries on past
// ONNX Runtime's own operators. The graph must be in running order, with unique names.

#include "engine/model/graph.h"

#include <unordered_map>

namespace quantscope {

/// The element types of the tensors of a graph and its subgraphs.
class ValueTypes {
public:
    explicit ValueTypes(const GraphFile& file);

    /// Undefined for a sequence, and for a result of an unknown operator that nothing pins down.
    [[nodiscard]] DType of(const std::string& value) const;
    [[nodiscard]] bool isFloat32(const std::string& value) const
    {
        return of(value) == DType::Float32;
    }

private:
    void addGraph(const Graph& graph);
    void addNode(const Node& node);
    void add(const std::string& value, DType type);

    std::int64_t m_opset;
    std::unordered_map<std::string, DType> m_types;
};

/// A flag for each input and each output of a node.
struct OperandFlags {
    std::vector<bool> inputs;
    std::vector<bool> outputs;
};

/// The float32 operands that become float16 if the node computes in that type; nothing if it
/// cannot.
[[nodiscard]] std::optional<OperandFlags> operandsInFloat16(const Node& node, std::int64_t opset,
                                                            const ValueTypes& types);

/// Whether its input may have any float type, with no effect on the type of its result.
[[nodiscard]] inline bool readsAnyType(const Node& node)
{
    return node.isAnyOf({"Cast", "Shape", "Size"});
}

/// Whether ONNX defines the node's operator at that opset, and so can infer its types.
[[nodiscard]] bool isStandard(const Node& node, std::int64_t opset);

} // namespace quantscope
