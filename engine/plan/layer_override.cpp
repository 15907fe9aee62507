#include "engine/plan/layer_override.h"

#include "engine/plan/integer_bias.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

bool liesAlongChannels(const Tensor* constant, std::size_t channels)
{
    return constant != nullptr && constant->size() == channels
        && (channels == 1 || std::cmp_equal(constant->shape().back(), channels));
}

} // namespace

BiasPlace biasPlaceOf(const Node& node, std::size_t channels, const std::vector<Node>& nodes,
                      const GraphIndex& index)
{
    const Tensor* own = index.constant(node.input(biasInput));
    if (operatorOf(node).hasBias && node.attributeOr("beta", 1.0F) == 1
        && (node.input(biasInput).empty() || liesAlongChannels(own, channels)
            || liesAlongChannels(own, 1)))
        return {BiasPlace::Kind::Own};
    if (operatorOf(node).kind == LayerKind::Convolution)
        return {};
    if (const std::optional<GraphIndex::Use> use = index.soleUse(node.output()); use
        && nodes[use->node].is("Add")
        && liesAlongChannels(index.constant(nodes[use->node].input(1 - use->input)), channels))
        return {BiasPlace::Kind::NextAdd, {use->node, 1 - use->input}};
    return {BiasPlace::Kind::Appended};
}

Tensor shiftedBias(const Tensor* bias, std::span<const float> shift, DType type)
{
    std::vector<float> values(shift.begin(), shift.end());
    for (std::size_t i = 0; bias != nullptr && i < values.size(); ++i)
        values[i] += floatAt(*bias, i % bias->size());
    const bool keepsShape = bias != nullptr && bias->size() == values.size();
    return convert(Tensor::from(keepsShape ? bias->shape() : Shape{std::ssize(values)}, values),
                   type);
}

QuantizedTensor guardedCodes(const QuantizedTensor& fitted, const Tensor& weight,
                             const Quantizer& quantizer, const Backend& backend, const Job& job)
{
    const std::vector<float>& floors = quantizer.minScales;
    if (floors.empty() || std::ranges::equal(floors, fitted.params.scales, std::less_equal()))
        return fitted;
    QuantizedTensor nearest = backend.quantize(weight, quantizer, job);
    const std::vector<std::int32_t> own = unpackCodes(fitted.codes);
    std::vector<std::int32_t> codes = unpackCodes(nearest.codes);
    for (std::size_t i = 0; i < codes.size(); ++i) {
        const std::size_t group = quantizer.grouping.groupOf(i);
        if (nearest.params.scales[group] == fitted.params.scales[group])
            codes[i] = own[i];
    }
    nearest.codes = packCodes(nearest.params.format, weight.shape(), codes);
    return nearest;
}

} // namespace quantscope
