#include "engine/backends/cuda/pipeline.h"

namespace quantscope::cuda {
namespace {

std::size_t defaultBudget()
{
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "start");
    return free / 2;
}

} // namespace

Pipeline::Pipeline(const CudaLimits& limits)
    : m_chunkElements(limits.chunkElements)
    , m_blocks(blocksToFillDevice())
    , m_resident(limits.residentBytes ? *limits.residentBytes : defaultBudget())
    , m_lanes{Lane([this] { return m_resident.evictOne(); }),
              Lane([this] { return m_resident.evictOne(); })}
{
}

void Pipeline::forEachPiece(std::size_t count, std::size_t step,
                            const std::function<void(Lane&, std::size_t, std::size_t)>& queue)
{
    std::size_t piece = 0;
    try {
        for (std::size_t begin = 0; begin < count; begin += step, ++piece) {
            Lane& lane = m_lanes.at(piece % 2);
            lane.finish();
            queue(lane, begin, std::min(count, begin + step));
        }
        m_lanes.at(piece % 2).finish();
        m_lanes.at((piece + 1) % 2).finish();
    } catch (...) {
        for (Lane& lane : m_lanes)
            lane.abandon();
        throw;
    }
}

void Pipeline::forEachChunk(const Tensor& tensor,
                            const std::function<void(Lane&, const Chunk&)>& queue, std::size_t unit)
{
    ResidentTensors::Copy copy = m_resident.find(tensor);
    const bool isResident = copy != nullptr;
    if (!isResident)
        copy = m_resident.reserve(tensor);

    const std::size_t width = bitWidth(tensor.dtype()) / 8;
    forEachPiece(tensor.size(), m_chunkElements / unit * unit,
                 [&](Lane& lane, std::size_t begin, std::size_t end) {
                     const std::span<const std::byte> bytes =
                         tensor.bytes().subspan(begin * width, (end - begin) * width);
                     std::byte* values = copy ? copy.get() + (begin * width)
                                              : lane.allocate<std::byte>(bytes.size());
                     if (!isResident)
                         lane.uploadTo(values, bytes);
                     queue(lane, {values, tensor.dtype(), begin, end - begin});
                 });
    if (copy && !isResident)
        m_resident.add(tensor, std::move(copy));
}

} // namespace quantscope::cuda
