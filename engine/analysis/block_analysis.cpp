#include "engine/analysis/analysis_parts.h"
#include "engine/gguf/block_codes.h"
#include "engine/gguf/blocks.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

GroupRanges rangesOfRuns(std::span<const float> values, std::size_t length)
{
    GroupRanges ranges(values.size() / length);
    for (std::size_t run = 0; run < ranges.size(); ++run) {
        const auto [least, greatest] = std::ranges::minmax(values.subspan(run * length, length));
        ranges.set(run, {least, greatest});
    }
    return ranges;
}

void describeOwnCodes(const Tensor& weight, const Grouping& channels, const BlockCodes& own,
                      const Scope& scope, TensorAnalysis& result)
{
    const GroupRanges ranges = rangesOfRuns(weight.values<float>(), own.groupSize);
    QuantParams params{.grouping = Grouping::perBlock(weight.shape(), -1,
                                                      static_cast<std::int64_t>(own.groupSize))};
    std::size_t widest = 0;
    float reach = -1;
    for (std::size_t group = 0; group < own.steps.size(); ++group) {
        const float step = std::abs(own.steps[group]);
        params.scales.push_back(step > 0 ? step : 1);
        if (step > 0 && (result.finestStep == 0 || step < result.finestStep))
            result.finestStep = step;
        const std::size_t channel = channels.groupOf(group * own.groupSize);
        if (step > reach && scope.closeup.weightChannel.value_or(channel) == channel) {
            reach = step;
            widest = group;
        }
    }
    result.scaleCount = own.steps.size();
    if (scope.detail == Detail::Figures)
        return;
    // A group whose scale has been rounded to 0 has none to show.
    GroupRanges shown = ranges;
    for (std::size_t group = 0; group < own.steps.size(); ++group) {
        if (own.steps[group] == 0)
            shown.set(group, {});
    }
    describeScales(params, shown, channels, result);
    Closeup& closeup = result.closeup;
    for (std::size_t code = 0; code < own.levels.size(); ++code)
        closeup.levels.push_back(own.valueOf(widest, code));
    std::ranges::sort(closeup.levels);
    closeup.codes = own.histogram();
    closeup.codesInUse = shareInUse(closeup.codes);
}

} // namespace

TensorAnalysis analyzeBlocks(const Tensor& weight, std::optional<std::int64_t> channelAxis,
                             const QuantizedTensor& blocks, const Scope& scope)
{
    const FormatInfo& type = infoOf(blocks.params.format);
    const Tensor original = convert(weight, DType::Float32);
    const Tensor decoded = decodeBlocks(blocks);
    const std::span<const float> values = original.values<float>();
    const std::span<const float> restored = decoded.values<float>();
    const Grouping channels = Grouping::byChannel(weight.shape(), channelAxis);
    TensorAnalysis result{.scheme = schemeOf(type.format),
                          .bitsPerElement = 8.0 * static_cast<double>(blocks.codes.size())
                              / static_cast<double>(values.size()),
                          .range = rangesOfRuns(values, values.size())[0],
                          .representable = rangesOfRuns(restored, values.size())[0],
                          .scaleCount = type.blockSize > 1 ? values.size() / type.blockSize : 0};
    const BlockCodes own = type.hasOwnCodes ? takeApart(blocks) : BlockCodes();
    const auto isClipped = [&](std::size_t i) {
        return type.hasOwnCodes && own.clips(i, values[i]);
    };
    for (std::size_t i = 0; i < values.size(); ++i)
        result.stats.add(values[i], restored[i] - values[i], isClipped(i));
    if (result.stats.sqnr().status == Sqnr::Status::NonFinite)
        return result;
    if (type.hasOwnCodes)
        describeOwnCodes(original, channels, own, scope, result);
    if (scope.detail == Detail::Figures)
        return result;
    measureRestored(original, restored, channelAxis, scope.detail, result);
    lookAtErrors(original, channels, result.range, restored, isClipped, scope.closeup,
                 result.closeup);
    return result;
}

} // namespace quantscope
