#include "engine/plan/integer_bias.h"

#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr double greatestCode = std::numeric_limits<std::int32_t>::max();

/// Covers the rounding of the scales and of their product, as in ONNX Runtime's quantizer.
constexpr double margin = 1.0001;

} // namespace

std::optional<std::vector<float>> channelBias(const Model& model, const Layer& layer)
{
    const std::string& name = model.graph().nodes[layer.node].input(biasInput);
    if (name.empty())
        return std::vector<float>();
    const Tensor* bias = model.index().constant(name);
    if (bias == nullptr || bias->dtype() != DType::Float32)
        return std::nullopt;

    const LayerWeight& weight = layer.weights.front();
    const std::int64_t channels = weight.values.shape()[weight.axes.channel.value_or(0)];
    std::vector<float> values = toVector<float>(*bias);
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
        return std::nullopt;
    if (values.size() == 1)
        return std::vector<float>(channels, values.front());
    if (std::ssize(values) == channels && bias->shape().back() == channels)
        return values;
    return std::nullopt;
}

std::vector<float> leastWeightScales(std::span<const float> bias, float inputScale,
                                     std::size_t groups, std::size_t products)
{
    // No real sum comes near its bound, so half of the codes are always left for the bias.
    const double room = greatestCode - std::min(static_cast<double>(products) * 255 * 255, 0x1p30);
    std::vector<float> least(groups);
    for (std::size_t channel = 0; channel < bias.size(); ++channel) {
        if (bias[channel] == 0)
            continue;
        const double product = margin * std::max<double>(std::abs(bias[channel]) / room, FLT_MIN);
        float& scale = least[channel % groups];
        scale =
            std::max(scale, static_cast<float>(std::min<double>(product / inputScale, FLT_MAX)));
    }
    return least;
}

IntegerBias quantizeBias(std::span<const float> bias, float inputScale,
                         std::span<const float> weightScales)
{
    IntegerBias result;
    for (const float scale : weightScales)
        result.scales.push_back(inputScale * scale);
    for (std::size_t channel = 0; channel < bias.size(); ++channel) {
        const double scale = result.scales[channel % result.scales.size()];
        const double code = bias[channel] == 0 ? 0 : std::rint(bias[channel] / scale);
        result.codes.push_back(
            static_cast<std::int32_t>(std::clamp(code, -greatestCode, greatestCode)));
    }
    return result;
}

} // namespace quantscope
