#include "engine/plan/saturation.h"

#include "engine/runtime/saturation_probe.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Two inputs of at most this code cannot saturate: 2 * 128 * 127 < 2^15.
constexpr std::int32_t halfOfCodes = 128;

/// A single high code among low ones does not saturate either. Guarding the layers below this share
/// gained under 0.1 dB on each of four trained models.
constexpr double harmlessShare = 0.01;

/// Its kernel widens to 16 bits before it multiplies.
bool isDepthwise(const Node& node, const Shape& weight)
{
    const auto groups = node.attributeOr<std::int64_t>("group", 1);
    return node.is("Conv") && groups > 1 && groups == weight[0] && weight[1] == 1;
}

double shareOfHighCodes(const ValueSummary& values, const QuantParams& params)
{
    double high = 0;
    double all = 0;
    for (const ValueSummary::Bin& bin : values.bins()) {
        all += static_cast<double>(bin.count);
        // ONNX Runtime shifts int8 activations to uint8.
        if (quantizeValue(bin.upper, params[0], params.codes) - fullCodeRange(params.format).lowest
            > halfOfCodes)
            high += static_cast<double>(bin.count);
    }
    return high / all;
}

} // namespace

bool mightSaturate(const Node& node, const Layer& layer, const LayerPlan& plan,
                   const Calibration& calibration)
{
    if (plan.arithmetic != Arithmetic::Integer || layer.weights.empty()
        || plan.asked.weights.format != Format::Int8
        || isDepthwise(node, layer.weights.front().values.shape()))
        return false;
    const std::optional<ActivationParams>& input = plan.inputs.front();
    const CodeRange codes = codeRangeOf(plan.asked.weights, Role::Weight);
    // Only the optimizer turns int8 activations into uint8.
    if (!input || (codes.lowest >= -halfOfCodes / 2 && codes.highest <= halfOfCodes / 2)
        || (plan.form == Form::QOperator && input->params.format == Format::Int8))
        return false;
    const ActivationSummary* summary = calibration.find(layer.activations.front().name);
    return input->scheme.dynamic || summary == nullptr
        || shareOfHighCodes(summary->values(), input->params) > harmlessShare;
}

bool guardsAgainstSaturation(TargetCpu cpu)
{
    return cpu == TargetCpu::Any || (cpu == TargetCpu::This && byteProductsSaturateHere());
}

QuantizedTensor shiftedToUnsigned(QuantizedTensor quantized)
{
    Tensor codes = Tensor::allocate(DType::UInt8, quantized.codes.shape());
    std::ranges::transform(
        quantized.codes.values<std::int8_t>(), codes.writable<std::uint8_t>().begin(),
        [](std::int8_t code) { return static_cast<std::uint8_t>(code + halfOfCodes); });
    QuantParams params = std::move(quantized.params);
    params.format = Format::UInt8;
    params.codes = {params.codes.lowest + halfOfCodes, params.codes.highest + halfOfCodes};
    for (std::int32_t& zeroPoint : params.zeroPoints)
        zeroPoint += halfOfCodes;
    return {std::move(codes), std::move(params)};
}

} // namespace quantscope
