// The factors are fitted to the arena's models on one AVX2 thread without VNNI, where integers gain
// least.

#include "engine/targets/ort/layer_time.h"

#include "engine/model/operators.h"

namespace quantscope {
namespace {

constexpr double timeOfWeightByte = 2;
constexpr double timeOfSignedProduct = 0.45;
constexpr double timeOfGuardedProduct = 0.68; ///< The kernel for uint8 weights widens them first.
constexpr double timeOfDepthwiseProduct = 3;  ///< In float too, since it waits for memory.
constexpr double timeOfBlockProductPerBit = 0.18;
/// A single row waits for memory, and then for each block's scale; as measured on Whisper and T5.
constexpr double timeOfBlockInStep = 24;

/// For each element that is rounded or expanded. A convolution also gathers its windows, and
/// changes their layout.
constexpr double timeOfConversion = 12;
constexpr double timeOfConvolvedElement = 30;

/// A scale for each token takes several nodes where one for the tensor is fused.
constexpr double timeOfTokenScaling = 25;

} // namespace

double ortLayerTime(const Model& model, const Plan& plan, std::size_t place, const LayerWork& work)
{
    const Layer& layer = model.layers()[place];
    const LayerPlan& planned = plan.layers[place];
    if (kindOf(layer) == LayerKind::Lookup)
        return 0;
    const bool isConvolution = kindOf(layer) == LayerKind::Convolution;
    const bool isDepthwise = isDepthwiseLayer(layer);
    const double elements = work.inputElements + work.resultElements;
    const double weights = static_cast<double>(layer.weightBytes()) / sizeof(float);
    // While a model generates, its decoder reads the weights again for each token.
    const double timeOfByte = timeOfWeightByte
        * (model.isStepped(layer) && weights > 0 ? work.multiplyAdds / weights : 1);
    double storedBytes = 0;
    for (const std::optional<Quantizer>& quantizer : planned.weights)
        storedBytes += quantizer ? quantizer->storedBits() / 8 : 0;
    const double inFloat = (work.multiplyAdds * (isDepthwise ? timeOfDepthwiseProduct : 1))
        + (timeOfByte * static_cast<double>(layer.weightBytes()));

    if (traitsOf(planned.form).packsBlocks && planned.quantizesInputs()) {
        const Scheme& scheme = planned.asked.weights;
        const double product = model.isStepped(layer)
            ? timeOfBlockInStep / static_cast<double>(scheme.blockSize)
            : timeOfBlockProductPerBit * infoOf(scheme.format).bits;
        return (work.multiplyAdds * product) + (timeOfByte * storedBytes)
            + (timeOfConversion * work.inputElements);
    }
    const bool isDynamic = planned.asked.activations.dynamic;
    if (planned.arithmetic != Arithmetic::Integer || plan.nodes.at(layer.result).kernel == layer.op
        || (isConvolution && isDynamic)) {
        const bool isExpanded = planned.quantizesWeights() && !traitsOf(planned.form).expandsAtLoad;
        return inFloat
            + (timeOfConversion
               * ((isExpanded ? weights : 0) + (planned.quantizesInputs() ? elements : 0)));
    }
    double product =
        planned.saturation == Saturation::Guarded ? timeOfGuardedProduct : timeOfSignedProduct;
    if (isDepthwise)
        product = timeOfDepthwiseProduct;
    return (work.multiplyAdds * product) + (timeOfByte * storedBytes)
        + (elements * (isConvolution ? timeOfConvolvedElement : timeOfConversion))
        + (planned.asked.activations.isPerToken() ? elements * timeOfTokenScaling : 0);
}

} // namespace quantscope
