#pragma once

#include "engine/model/graph_index.h"
#include "engine/plan/activation_params.h"
#include "engine/plan/integer_bias.h"

namespace quantscope {

/// Returns an equal tensor, perhaps stored elsewhere. May be empty.
using Keeper = std::function<Tensor(const Tensor&)>;

/// Refills a graph with nodes, in running order, and spells quantizers as QuantizeLinear and
/// DequantizeLinear. A function that returns a name gives that of the float value that it leaves.
class QdqBuilder {
public:
    /// The inputs and attributes that a QuantizeLinear and its DequantizeLinear have in common.
    struct Operands {
        std::vector<std::string> inputs;
        std::vector<Attribute> attributes;
    };

    /// Initializers of the main graph, which every subgraph can read.
    struct Weight {
        std::string name;
        std::string codes;
        Operands operands;
    };

    /// Takes the nodes out of `graph`; `takeNodes()` hands them over, to be put back one by one.
    explicit QdqBuilder(Graph& graph, Keeper keep = {});
    [[nodiscard]] std::vector<Node> takeNodes();

    void append(Node node);

    /// Hands the nodes of `subgraph` to `refill`. Until that returns, nodes go into the subgraph.
    void within(Graph& subgraph, const std::function<void(std::vector<Node>)>& refill);

    [[nodiscard]] Weight storeWeight(const std::string& name, const QuantizedTensor& weight);
    [[nodiscard]] std::string dequantize(const Weight& weight, DType type);
    [[nodiscard]] std::string storeBias(const std::string& name, const IntegerBias& bias);

    /// Quantizes and dequantizes the activation `value`.
    [[nodiscard]] std::string round(const std::string& value, const ActivationParams& params);

    /// A copy of `value` that ONNX Runtime's optimizer does not look through: a Sum of one term.
    [[nodiscard]] std::string fence(const std::string& value);

private:
    [[nodiscard]] Operands storeParams(const std::string& name, const QuantParams& params,
                                       const Shape& scaleShape, std::int64_t axis,
                                       bool withZeroPoints);
    [[nodiscard]] std::string store(const std::string& name, Tensor tensor);
    [[nodiscard]] std::string apply(const std::string& op, const std::string& input,
                                    const Operands& operands, const std::string& result);

    Graph& m_graph;
    Graph* m_current; ///< Where nodes go.
    NamePool m_names;
    Keeper m_keep;
};

} // namespace quantscope
