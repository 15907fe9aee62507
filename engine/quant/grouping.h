#pragma once

#include "engine/base/host_device.h"
#include "engine/quant/scheme.h"
#include "engine/tensor/tensor.h"

namespace quantscope {

/// Which elements of a tensor share a scale.
///
/// The tensor is seen as [outer, length, inner], with `length` along `axis`. Groups are numbered
/// as ONNX orders the scales: by channel, or row-major over [outer, blocks, inner].
struct Grouping {
    Granularity granularity = Granularity::Tensor;
    std::size_t axis = 0;
    std::size_t outer = 1;
    std::size_t length = 1;
    std::size_t inner = 1;
    std::size_t blockSize = 1;
    std::size_t blocks = 1; ///< Along the axis; the last one may be short.

    [[nodiscard]] static Grouping perTensor(const Shape& shape);
    [[nodiscard]] static Grouping perChannel(const Shape& shape, std::int64_t axis);
    [[nodiscard]] static Grouping perBlock(const Shape& shape, std::int64_t axis,
                                           std::int64_t size);

    /// Per channel where there is an axis, otherwise per tensor.
    [[nodiscard]] static Grouping byChannel(const Shape& shape, std::optional<std::int64_t> axis);

    [[nodiscard]] QUANTSCOPE_HOST_DEVICE bool isBlocked() const
    {
        return granularity == Granularity::Block;
    }
    [[nodiscard]] std::size_t elementCount() const { return outer * length * inner; }
    [[nodiscard]] std::size_t groupCount() const
    {
        return isBlocked() ? outer * blocks * inner : length;
    }

    [[nodiscard]] std::size_t groupOf(std::size_t element) const
    {
        const std::size_t row = element / inner;
        if (!isBlocked())
            return row % length;
        return ((((row / length) * blocks) + ((row % length) / blockSize)) * inner)
            + (element % inner);
    }

    /// The shape that ONNX gives the scales of a tensor of shape `shape`.
    [[nodiscard]] Shape scaleShape(Shape shape) const;

    bool operator==(const Grouping&) const = default;
};

/// Where one group's elements lie: `runs` stretches of `runLength`, `stride` apart.
struct GroupExtent {
    std::size_t first = 0;
    std::size_t runs = 1;
    std::size_t runLength = 0;
    std::size_t stride = 0;

    [[nodiscard]] QUANTSCOPE_HOST_DEVICE std::size_t size() const { return runs * runLength; }
};

[[nodiscard]] QUANTSCOPE_HOST_DEVICE inline GroupExtent extentOf(const Grouping& grouping,
                                                                 std::size_t group)
{
    const std::size_t inner = grouping.inner;
    if (!grouping.isBlocked())
        return {group * inner, grouping.outer, inner, grouping.length * inner};
    const std::size_t block = group / inner;
    const std::size_t start = (block % grouping.blocks) * grouping.blockSize;
    const std::size_t left = grouping.length - start;
    const std::size_t size = left < grouping.blockSize ? left : grouping.blockSize;
    const std::size_t first =
        ((((block / grouping.blocks) * grouping.length) + start) * inner) + (group % inner);
    return inner == 1 ? GroupExtent{first, 1, size, 0} : GroupExtent{first, size, 1, inner};
}

/// The length of the groups, where they are equal and lie one after another; otherwise 0.
[[nodiscard]] std::size_t runLengthOf(const Grouping& grouping);

/// Consecutive groups.
struct GroupWindow {
    std::size_t first;
    std::size_t count;
};

/// A window that holds every group that the elements [begin, end) belong to.
[[nodiscard]] GroupWindow windowOf(const Grouping& grouping, std::size_t begin, std::size_t end);

} // namespace quantscope
