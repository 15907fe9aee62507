#pragma once

#include "engine/model/graph_index.h"
#include "engine/plan/activation_params.h"
#include "engine/plan/integer_bias.h"

namespace quantscope {

/// Refills a graph with nodes, in running order, and spells quantizers as QuantizeLinear and
/// DequantizeLinear. Each function returns the name of the float value that it leaves.
class QdqBuilder {
public:
    /// Takes the nodes out of `graph`; `takeNodes()` hands them over, to be put back one by one.
    explicit QdqBuilder(Graph& graph);
    [[nodiscard]] std::vector<Node> takeNodes();

    void append(Node node);

    /// Stores the codes of the weight `name`, and dequantizes them to `type`.
    [[nodiscard]] std::string storeWeight(const std::string& name, const QuantizedTensor& weight,
                                          DType type);
    [[nodiscard]] std::string storeBias(const std::string& name, const IntegerBias& bias);

    /// Quantizes and dequantizes the activation `value`.
    [[nodiscard]] std::string round(const std::string& value, const ActivationParams& params);

    /// A copy of `value` that ONNX Runtime's optimizer does not look through: a Sum of one term.
    [[nodiscard]] std::string fence(const std::string& value);

private:
    /// The inputs and attributes that a QuantizeLinear and its DequantizeLinear have in common.
    struct Operands {
        std::vector<std::string> inputs;
        std::vector<Attribute> attributes;
    };

    [[nodiscard]] Operands storeParams(const std::string& name, const QuantParams& params,
                                       const Shape& scaleShape, std::int64_t axis,
                                       bool withZeroPoints);
    [[nodiscard]] std::string store(const std::string& name, Tensor tensor);
    [[nodiscard]] std::string apply(const std::string& op, const std::string& input,
                                    const Operands& operands, const std::string& result);

    Graph& m_graph;
    NamePool m_names;
};

} // namespace quantscope
