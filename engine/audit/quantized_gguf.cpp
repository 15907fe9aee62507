// What a quantized GGUF file alone tells of its tensors.

#include "engine/analysis/closeup.h"
#include "engine/audit/quantized_file.h"
#include "engine/base/parallel.h"
#include "engine/gguf/block_codes.h"
#include "engine/gguf/blocks.h"
#include "engine/model/gguf_weights.h"

#include <algorithm>

namespace quantscope {
namespace {

/// A part is a multiple of every type's block. The sample of a tensor is a few reads from the disk,
/// and gives a code's share to about 0.2 points.
constexpr std::size_t valuesPerPart = 2048;
constexpr std::size_t sampledParts = 8;

void addPart(const BlockCodes& part, std::size_t firstGroup, FileLayer& layer)
{
    const Histogram own = part.histogram();
    if (!layer.hasCodes())
        layer.codes = Histogram(own.binning);
    std::ranges::transform(layer.codes.counts, own.counts, layer.codes.counts.begin(), std::plus());
    for (std::size_t group = 0; group < part.steps.size(); ++group) {
        const float scale = std::abs(part.steps[group]);
        layer.scales.add(firstGroup + group, scale > 0 ? scale : NAN);
        layer.scaleRange = {std::min(layer.scaleRange.lower, scale),
                            std::max(layer.scaleRange.upper, scale)};
    }
}

} // namespace

FileLayer describeGgufTensor(const Model& model, const std::string& name, bool isWhole)
{
    const GgufTensor& tensor = *model.gguf()->find(name);
    if (!tensor.isQuantized())
        return {layerOf(tensor, tensor.values())};
    FileLayer layer{.layer = layerOf(tensor, Tensor::view(DType::UInt8, tensor.shape, nullptr)),
                    .weights = schemeOf(tensor.format()),
                    .bytes = tensor.bytes.size()};
    const std::size_t size = elementCount(tensor.shape);
    if (!infoOf(tensor.format()).hasOwnCodes || size == 0)
        return layer;
    const QuantizedTensor blocks = tensor.blocks();
    const std::size_t groupSize = takeApart(blocksAround(blocks, 0, 1)).groupSize;
    const std::size_t parts = divideRoundingUp(size, valuesPerPart);
    const std::size_t read = isWhole ? parts : std::min(parts, sampledParts);
    layer.isSampled = read < parts;
    layer.scaleCount = size / groupSize;
    layer.scaleRange = {FLT_MAX, 0};
    layer.scales = ChannelSeries(std::min(size, read * valuesPerPart) / groupSize);
    std::size_t values = 0;
    for (std::size_t i = 0; i < read; ++i) {
        const std::size_t first = i * (parts / read) * valuesPerPart;
        const BlockCodes part =
            takeApart(blocksAround(blocks, first, std::min(valuesPerPart, size - first)));
        addPart(part, values / groupSize, layer);
        values += part.codes.size();
    }
    const std::vector<std::uint64_t>& counts = layer.codes.counts;
    layer.codesInUse = shareInUse(layer.codes);
    // ggml leaves out the lowest of 8 bits' codes.
    layer.atLimits = static_cast<double>(counts[counts.size() > 128 ? 1 : 0] + counts.back())
        / static_cast<double>(values);
    return layer;
}

} // namespace quantscope
