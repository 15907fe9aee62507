#include "engine/export/layer_operands.h"

namespace quantscope {
namespace {

/// Tells quantized tensors apart without keeping them, or their many scales, in memory.
std::string digestOf(const QuantizedTensor& quantized)
{
    const auto hashOf = [](std::span<const std::byte> bytes) {
        return std::hash<std::string_view>()(
            {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    };
    const QuantParams& params = quantized.params;
    return concat(infoOf(params.format).name, toString(quantized.codes.shape()),
                  toString(params.grouping.scaleShape(quantized.codes.shape())),
                  params.grouping.axis, ' ', params.grouping.blockSize, ' ',
                  hashOf(quantized.codes.bytes()), ' ',
                  hashOf(std::as_bytes(std::span(params.scales))), ' ',
                  hashOf(std::as_bytes(std::span(params.zeroPoints))));
}

} // namespace

WeightStore::WeightStore(GraphBuilder& builder, const std::vector<Layer>& layers)
    : m_builder(builder)
{
    for (const Layer& layer : layers) {
        for (const LayerWeight& weight : layer.weights)
            ++m_readers[weight.name];
    }
}

std::string WeightStore::keyOf(const Layer& layer, const LayerWeight& weight,
                               const QuantizedTensor& quantized, std::string_view variant) const
{
    // Branches often hold copies of one weight under different names.
    const bool mayRepeat = layer.isNested || m_readers.at(weight.name) > 1;
    return concat(variant, '|', mayRepeat ? digestOf(quantized) : "", '|',
                  layer.isNested ? "" : weight.name);
}

const GraphBuilder::Weight& WeightStore::once(const std::string& key,
                                              const std::function<GraphBuilder::Weight()>& store)
{
    const auto found = m_stored.find(key);
    return found != m_stored.end() ? found->second : m_stored.emplace(key, store()).first->second;
}

const GraphBuilder::Weight& WeightStore::store(const Layer& layer, const LayerWeight& weight,
                                               const QuantizedTensor& quantized, bool unfusable)
{
    // The two spellings share their codes.
    const std::string key = keyOf(layer, weight, quantized, "");
    const auto other = m_stored.find(concat(!unfusable, key));
    return once(concat(unfusable, key), [&] {
        return m_builder.storeWeight(weight.name, quantized, unfusable,
                                     other == m_stored.end() ? "" : other->second.codes);
    });
}

std::string LayerToWrite::appendKernel(const std::string& op, std::vector<std::string> inputs,
                                       std::vector<Attribute> attributes,
                                       const std::string& domain) const
{
    std::string result = builder.fresh(layer.result + "_quantized");
    builder.append({op,
                    std::move(inputs),
                    {result},
                    std::move(attributes),
                    node.name,
                    domain,
                    {},
                    node.unparsed});
    return result;
}

} // namespace quantscope
