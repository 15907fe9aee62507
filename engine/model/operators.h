#pragma once

// The operator table. To teach the engine an operator, add a row in operators.cpp.

#include "engine/model/layer.h"

namespace quantscope {

constexpr const char* microsoftDomain = "com.microsoft";

/// The arithmetic of a layer. Operators of one kind are planned and written in the same way.
enum class LayerKind { None, Convolution, TransposedConvolution, Gemm, MatMul, Lookup, Recurrent };

/// What one input of a layer is when it is constant, and what it is when it is computed.
struct Operand {
    std::size_t input = 0;
    std::optional<TensorAxes> asWeight;       ///< The axes may count from the end.
    std::optional<std::int64_t> asActivation; ///< The axis that the layer sums over.
};

/// Which inputs of an integer operator hold what. A scale at input 0 means that it has none.
struct IntegerOperands {
    std::string_view standsFor; ///< The float operator that it replaces.
    std::size_t weight = 0;
    std::size_t scale = 0;
    std::size_t zeroPoint = 0;
    std::size_t resultScale = 0;
};

struct BackwardStep;

/// Returns the gradients at a node's inputs. One that is missing or not given is zero.
using GradientRule = std::vector<Tensor> (*)(const BackwardStep&);

/// What the engine knows about one operator, whichever runtime the model is meant for.
struct OperatorInfo {
    std::string_view name;
    std::string_view domain;       ///< Empty for ONNX's own operators.
    bool isAlsoMicrosofts = false; ///< Whether com.microsoft has one of the same name and meaning.

    /// Without one, the quantizers before the operator are measured by trials.
    GradientRule gradient = nullptr;

    LayerKind kind = LayerKind::None;
    std::vector<Operand> (*operands)(const Node&) = nullptr; ///< Set for every kind of layer.
    bool hasBias = false;               ///< Whether `biasInput` is added to each output channel.
    std::int64_t resultChannelAxis = 1; ///< It may count from the end.

    /// Rounding its first input gives the same result as rounding its output.
    bool passesCodes = false;
    /// It can compute codes from codes, if its inputs and its result are all quantized.
    bool runsOnCodes = false;
    /// It only limits its first input to a range.
    bool clamps = false;
    /// A positive factor on each channel of its input comes out as the same factor.
    bool passesScale = false;
    /// It combines positions within each channel, and the channels lie on axis 1.
    bool pools = false;
    /// A rounding error in its input can come out many times larger.
    bool magnifiesErrors = false;
    /// It reads the shape of its input, and not the values.
    bool readsOnlyShape = false;

    std::optional<IntegerOperands> integer; ///< Set for an operator that reads quantized weights.

    [[nodiscard]] bool isLayer() const { return kind != LayerKind::None; }
    [[nodiscard]] bool isProduct() const
    {
        return kind == LayerKind::Gemm || kind == LayerKind::MatMul;
    }
};

/// The input that holds the bias of an operator that `hasBias`.
constexpr std::size_t biasInput = 2;

[[nodiscard]] std::span<const OperatorInfo> operatorTable();

/// The row of the node's operator. An operator that is not in the table gets a blank row.
[[nodiscard]] const OperatorInfo& operatorOf(const Node& node);
[[nodiscard]] const OperatorInfo& operatorOf(const Layer& layer);

[[nodiscard]] inline LayerKind kindOf(const Layer& layer)
{
    return operatorOf(layer).kind;
}

/// Whether it is a convolution each of whose outputs reads a single channel.
[[nodiscard]] inline bool isDepthwiseLayer(const Layer& layer)
{
    return kindOf(layer) == LayerKind::Convolution
        && layer.weights.front().values.shape().at(1) == 1;
}

/// The names of the layer operators of these kinds, or of every kind if none is given.
[[nodiscard]] std::vector<std::string> layerOperators(std::initializer_list<LayerKind> kinds = {});

} // namespace quantscope
