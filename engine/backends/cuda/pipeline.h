#pragma once

#include "engine/backends/cuda/cuda_backend.h"
#include "engine/backends/cuda/kernels.h"
#include "engine/backends/cuda/lane.h"
#include "engine/backends/cuda/resident_tensors.h"

#include <array>

namespace quantscope::cuda {

/// Feeds work to the device on two lanes in turn, so that one piece is copied while the other is
/// computed. Results are handed over in the order of the pieces. One thread may use it at a time.
class Pipeline {
public:
    explicit Pipeline(const CudaLimits& limits);

    [[nodiscard]] std::size_t chunkElements() const { return m_chunkElements; }
    [[nodiscard]] std::size_t budget() const { return m_resident.budget(); }
    [[nodiscard]] Queue queueOf(const Lane& lane) const { return {lane.stream(), m_blocks}; }
    [[nodiscard]] ResidentTensors::Copy residentCopy(const Tensor& tensor)
    {
        return m_resident.find(tensor);
    }

    /// Calls `queue(lane, begin, end)` for each `step` of [0, count), and waits for all results.
    void forEachPiece(std::size_t count, std::size_t step,
                      const std::function<void(Lane&, std::size_t, std::size_t)>& queue);

    /// The same for the tensor's elements, which are on the device when the queued work runs. They
    /// stay there if the budget allows. A chunk holds a whole number of `unit` elements, which is a
    /// multiple of 4 and at most `chunkElements()`.
    void forEachChunk(const Tensor& tensor, const std::function<void(Lane&, const Chunk&)>& queue,
                      std::size_t unit = packSize);

private:
    std::size_t m_chunkElements;
    unsigned m_blocks;
    ResidentTensors m_resident;
    std::array<Lane, 2> m_lanes;
};

} // namespace quantscope::cuda
