#include "engine/quant/grouping.h"

#include "engine/base/error.h"
#include "engine/base/parallel.h"

namespace quantscope {

Grouping Grouping::perTensor(const Shape& shape)
{
    return {.inner = quantscope::elementCount(shape)};
}

Grouping Grouping::perChannel(const Shape& shape, std::int64_t axis)
{
    const std::size_t index = resolveAxis(axis, shape.size());
    const auto at = shape.begin() + static_cast<std::ptrdiff_t>(index);
    return {.granularity = Granularity::Channel,
            .axis = index,
            .outer = quantscope::elementCount({shape.begin(), at}),
            .length = static_cast<std::size_t>(*at),
            .inner = quantscope::elementCount({at + 1, shape.end()})};
}

Grouping Grouping::perBlock(const Shape& shape, std::int64_t axis, std::int64_t size)
{
    if (size < 1)
        throw badInput("the block size is ", size, "; it must be 1 or more.");
    Grouping grouping = perChannel(shape, axis);
    grouping.granularity = Granularity::Block;
    grouping.blockSize = static_cast<std::size_t>(size);
    grouping.blocks = divideRoundingUp(grouping.length, grouping.blockSize);
    return grouping;
}

Grouping Grouping::byChannel(const Shape& shape, std::optional<std::int64_t> axis)
{
    return axis ? perChannel(shape, *axis) : perTensor(shape);
}

Shape Grouping::scaleShape(Shape shape) const
{
    if (granularity == Granularity::Tensor)
        return {};
    if (granularity == Granularity::Channel)
        return {static_cast<std::int64_t>(length)};
    shape.at(axis) = static_cast<std::int64_t>(blocks);
    return shape;
}

std::size_t runLengthOf(const Grouping& grouping)
{
    if (!grouping.isBlocked())
        return grouping.outer == 1 ? grouping.inner : 0;
    return grouping.inner == 1 && grouping.length % grouping.blockSize == 0 ? grouping.blockSize
                                                                            : 0;
}

GroupWindow windowOf(const Grouping& grouping, std::size_t begin, std::size_t end)
{
    std::size_t first = grouping.groupOf(begin);
    std::size_t last = grouping.groupOf(end - 1);
    if (grouping.isBlocked()) {
        first -= first % grouping.inner;
        last += grouping.inner - 1 - (last % grouping.inner);
    } else if (const std::size_t period = grouping.length * grouping.inner;
               begin / period != (end - 1) / period) {
        return {0, grouping.length};
    }
    return {first, last - first + 1};
}

} // namespace quantscope
