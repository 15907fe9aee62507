#include "engine/backends/cuda/range_search.h"

#include "engine/backends/for_each_group.h"
#include "engine/base/parallel.h"
#include "engine/quant/mse_search.h"

#include <algorithm>

namespace quantscope::cuda {
namespace {

/// A longer group would keep one block busy while the rest of the device waits.
constexpr std::size_t maxForBlock = std::size_t{1} << 18U;

/// The host searches, and the whole device finds each candidate's cost.
Range searchFromHost(Pipeline& pipeline, const Tensor& values, Range full, ScaleRule rule,
                     const Job& job)
{
    return searchMseRange(full, rule, [&](Affine affine) {
        job.throwIfCancelled();
        Count total = 0;
        pipeline.forEachChunk(values, [&](Lane& lane, const Chunk& chunk) {
            auto* cost = lane.zeroed<Count>(1);
            addSearchCost(pipeline.queueOf(lane), chunk, affine, rule, errorUnitsPerValue(full),
                          cost);
            lane.download(cost, 1, [&](std::span<const Count> found) { total += found[0]; });
        });
        return total;
    });
}

/// The groups of `window` as the rows of a matrix. Zeros, which cost nothing, fill short ones up.
std::vector<float> gatherRows(const Tensor& tensor, const Grouping& grouping, GroupWindow window,
                              std::size_t size)
{
    std::vector<float> rows(window.count * size);
    parallelChunks(
        window.count, divideRoundingUp(32768, size), [&](std::size_t begin, std::size_t end) {
            std::vector<float> buffer;
            for (std::size_t i = begin; i < end; ++i)
                std::ranges::copy(valuesOf(tensor, extentOf(grouping, window.first + i), buffer),
                                  &rows[i * size]);
        });
    return rows;
}

} // namespace

void searchRanges(Pipeline& pipeline, const Tensor& tensor, const Quantizer& quantizer,
                  GroupRanges& ranges, const Job& job)
{
    const Grouping& grouping = quantizer.grouping;
    const std::size_t size = extentOf(grouping, 0).size();
    if (size > std::min(maxForBlock, pipeline.chunkElements())) {
        for (std::size_t group = 0; group < ranges.size(); ++group) {
            const Tensor values = ranges.size() == 1
                ? tensor
                : Tensor::from({static_cast<std::int64_t>(size)},
                               gatherRows(tensor, grouping, {group, 1}, size));
            ranges.set(group, searchFromHost(pipeline, values, ranges[group], quantizer.rule, job));
        }
        return;
    }

    if (tensor.byteSize() <= pipeline.budget())
        pipeline.forEachChunk(tensor, [](Lane& /*lane*/, const Chunk& /*chunk*/) {});
    const ResidentTensors::Copy copy = pipeline.residentCopy(tensor);
    pipeline.forEachPiece(
        ranges.size(), pipeline.chunkElements() / size,
        [&](Lane& lane, std::size_t begin, std::size_t end) {
            job.throwIfCancelled();
            const GroupWindow window{begin, end - begin};
            std::vector<Range> full(window.count);
            for (std::size_t i = 0; i < full.size(); ++i)
                full[i] = ranges[begin + i];
            auto* found = lane.upload<Range>(full);
            if (copy) {
                searchGroups(pipeline.queueOf(lane), {copy.get(), tensor.dtype(), 0, tensor.size()},
                             grouping, window, quantizer.rule, found);
            } else {
                const Chunk rows{lane.upload<float>(gatherRows(tensor, grouping, window, size)),
                                 DType::Float32, 0, window.count * size};
                const Grouping byRow{
                    .granularity = Granularity::Channel, .length = window.count, .inner = size};
                searchGroups(pipeline.queueOf(lane), rows, byRow, {0, window.count}, quantizer.rule,
                             found);
            }
            lane.download(found, window.count, [&ranges, begin](std::span<const Range> best) {
                for (std::size_t i = 0; i < best.size(); ++i)
                    ranges.set(begin + i, best[i]);
            });
        });
}

} // namespace quantscope::cuda
