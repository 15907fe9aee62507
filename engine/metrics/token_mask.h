#pragma once

#include "engine/data/input_roles.h"
#include "engine/data/sample_source.h"
#include "engine/tensor/tensor_ops.h"

#include <utility>

namespace quantscope {

/// For an output of `rows` by `length` positions, whether each is text and not padding. With a
/// cache, the mask's last columns are those of the new tokens. Without a mask that fits, all are
/// text.
[[nodiscard]] inline std::vector<bool> textPositions(const Feed& feed, std::size_t rows,
                                                     std::size_t length)
{
    std::vector<bool> isText(rows * length, true);
    const Tensor* mask = findInput(feed.inputs, InputRole::Mask);
    if (mask == nullptr || mask->rank() != 2 || !isConvertible(mask->dtype())
        || std::cmp_less(mask->shape()[0], rows) || std::cmp_less(mask->shape()[1], length))
        return isText;
    const std::vector<double> values = toVector<double>(*mask);
    const auto width = static_cast<std::size_t>(mask->shape()[1]);
    for (std::size_t i = 0; i < isText.size(); ++i)
        isText[i] = values[(((i / length) + 1) * width) - length + (i % length)] != 0;
    return isText;
}

} // namespace quantscope
