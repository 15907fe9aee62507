#pragma once

#include "engine/export/constant_pool.h"
#include "engine/model/graph_index.h"
#include "engine/plan/integer_bias.h"
#include "engine/plan/target_profile.h"

namespace quantscope {

/// Takes each new tensor, and returns an equal one, perhaps stored on disk. It may be empty.
using TensorSink = std::function<Tensor(const Tensor&)>;

/// What a graph is written for.
struct Spelling {
    Dialect dialect;
    std::int64_t opset = 13;
    /// Whether float operators stand in for the kernels that ONNX Runtime lacks.
    bool emulates = false;
};

/// The scales in the type that the format keeps them in.
[[nodiscard]] Tensor scalesOf(const QuantParams& params, const Shape& shape);

/// Refills a graph with nodes, in running order, and spells quantizers as QuantizeLinear and
/// DequantizeLinear. A function that returns a name gives that of the value that it leaves.
class GraphBuilder {
public:
    /// The inputs and attributes that a QuantizeLinear and its DequantizeLinear have in common.
    struct Operands {
        std::vector<std::string> inputs;
        std::vector<Attribute> attributes;
    };

    /// Codes with their scales. Those of a weight are initializers of the main graph, which every
    /// subgraph can read.
    struct Weight {
        std::string name;
        std::string codes;
        Operands operands;
        std::string globalScale;   ///< If not empty, the scales are codes under this one.
        bool hasExponents = false; ///< Whether the scales are stored as powers of two.
        std::string tokenScale; ///< If not empty, a further factor for each row of an activation.

        [[nodiscard]] const std::string& scale() const { return operands.inputs.at(0); }
        [[nodiscard]] const std::string& zeroPoint() const { return operands.inputs.at(1); }
    };
    using Coded = Weight;

    /// Takes the nodes out of `graph`; `takeNodes()` hands them over, to be put back one by one.
    GraphBuilder(Graph& graph, TensorSink keep, Spelling spelling);
    [[nodiscard]] std::vector<Node> takeNodes();
    [[nodiscard]] const Spelling& spelling() const { return m_spelling; }
    [[nodiscard]] const Dialect& dialect() const { return m_spelling.dialect; }

    /// The nodes that are appended from now on stand for the source node with this first output.
    void setOrigin(std::string origin) { m_origin = std::move(origin); }

    /// By the first output of each node that has been appended, the origin that was set at the
    /// time.
    [[nodiscard]] const std::unordered_map<std::string, std::string>& origins() const
    {
        return m_origins;
    }

    void append(Node node);

    /// Appends a node with one result, which is named after `hint`.
    [[nodiscard]] std::string compute(const std::string& op, std::vector<std::string> inputs,
                                      const std::string& hint,
                                      std::vector<Attribute> attributes = {});
    [[nodiscard]] std::string store(const std::string& name, Tensor tensor);

    /// As `store()`, but in the graph that nodes go into at present.
    [[nodiscard]] std::string storeHere(const std::string& name, Tensor tensor);

    /// As `store()`, unless the same values are stored already, perhaps reshaped or transposed.
    [[nodiscard]] std::string storeOnce(const std::string& name, const Tensor& tensor);
    [[nodiscard]] std::string storeList(const std::string& name, const Shape& values);

    /// The nodes that `write` appends go to the start of the main graph. They may read only
    /// constants, so the runtime folds them when it loads the model, and every subgraph can read
    /// their results.
    [[nodiscard]] std::string atLoad(const std::function<std::string()>& write);

    /// The graph that nodes go into at present.
    [[nodiscard]] Graph& current() const { return *m_current; }

    /// The nodes that `write` appends go into `graph`, which encloses the present one.
    [[nodiscard]] std::string into(Graph& graph, const std::function<std::string()>& write);

    /// Puts the nodes of `atLoad()` in their place. Call it once, when all others have been
    /// appended.
    void finish();

    [[nodiscard]] std::string fresh(const std::string& hint) { return m_names.fresh(hint); }

    /// Gives the result of the node that was appended last this name, which is free.
    void nameLastResult(const std::string& name);

    /// Hands the nodes of `subgraph` to `refill`. Until that returns, nodes go into the subgraph.
    void within(Graph& subgraph, const std::function<void(std::vector<Node>)>& refill);

    /// `axis` is where the channels or blocks lie, unless `scaleShape` is that of a scalar.
    [[nodiscard]] Operands storeParams(const std::string& name, const QuantParams& params,
                                       const Shape& scaleShape, std::int64_t axis,
                                       bool withZeroPoints = true);

    /// With `unfusable`, a matrix is spelled in a way that ONNX Runtime makes no MatMulNBits of.
    /// `storedCodes` names the codes if they are stored already.
    [[nodiscard]] Weight storeWeight(const std::string& name, const QuantizedTensor& weight,
                                     bool unfusable = false, const std::string& storedCodes = {});
    [[nodiscard]] std::string dequantize(const Weight& weight, DType type = DType::Float32);
    [[nodiscard]] std::string cast(const std::string& value, DType type);
    [[nodiscard]] std::string storeBias(const std::string& name, const IntegerBias& bias);

    [[nodiscard]] Coded quantize(const std::string& value, Operands operands);
    [[nodiscard]] Coded quantizeDynamically(const std::string& value);

    /// Quantizes and dequantizes the activation `value` by the first stage's fixed scales, with all
    /// of the format's codes.
    [[nodiscard]] std::string round(const std::string& value, const ActivationParams& params);

    /// A copy of `value` that ONNX Runtime's optimizer does not look through: a Sum of one term.
    /// It is `value` itself in a dialect without fences.
    [[nodiscard]] std::string fence(const std::string& value);

    /// What the value was dequantized from; null if it was not, or not here.
    [[nodiscard]] const Coded* sourceOf(const std::string& value) const;
    void setSource(const std::string& value, Coded coded);

private:
    [[nodiscard]] std::string apply(const std::string& op, const std::string& input,
                                    const Operands& operands, const std::string& result);

    Graph& m_graph;
    Graph* m_current; ///< Where nodes go.
    Graph m_atLoad;
    ConstantPool m_pool;
    NamePool m_names;
    TensorSink m_keep;
    Spelling m_spelling;
    std::string m_origin;
    std::unordered_map<std::string, std::string> m_origins;
    std::unordered_map<std::string, Coded> m_sources;
};

} // namespace quantscope
