#include "engine/backends/for_each_group.h"

#include "engine/base/parallel.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {

std::span<const float> valuesOf(const Tensor& tensor, const GroupExtent& extent,
                                std::vector<float>& buffer)
{
    if (extent.runs == 1 && tensor.dtype() == DType::Float32)
        return {static_cast<const float*>(tensor.data()) + extent.first, extent.runLength};
    buffer.resize(extent.size());
    float* next = buffer.data();
    for (std::size_t run = 0; run < extent.runs; ++run) {
        for (std::size_t i = 0; i < extent.runLength; ++i)
            *next++ = floatAt(tensor, extent.first + (run * extent.stride) + i);
    }
    return buffer;
}

void forEachGroup(const Tensor& tensor, const Grouping& grouping, const Job& job,
                  const std::function<void(std::size_t, std::span<const float>)>& visit)
{
    // Strided neighbours share cache lines, sixteen floats to a line, so they go to one thread.
    const GroupExtent typical = extentOf(grouping, 0);
    const std::size_t step = std::max<std::size_t>(
        typical.runs > 1 ? 16 : 1, 32768 / std::max<std::size_t>(typical.size(), 1));
    parallelChunks(grouping.groupCount(), step, [&](std::size_t begin, std::size_t end) {
        job.throwIfCancelled();
        std::vector<float> buffer;
        for (std::size_t group = begin; group < end; ++group)
            visit(group, valuesOf(tensor, extentOf(grouping, group), buffer));
    });
}

} // namespace quantscope
