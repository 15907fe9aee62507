#include "engine/quant/block_rotation.h"

#include "engine/base/parallel.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace quantscope {
namespace {

constexpr std::int64_t usualRotationBlock = 32;

Tensor orthogonalMatrix(std::int64_t size)
{
    const auto side = static_cast<std::size_t>(size);
    std::vector<float> entries(side * side);
    for (std::size_t i = 0; i < entries.size(); ++i) {
        const std::size_t row = i / side;
        const std::size_t column = i % side;
        const double angle = 2 * std::numbers::pi * static_cast<double>(row * column % side)
            / static_cast<double>(side);
        const double hadamard = std::popcount(row & column) % 2 == 0 ? 1 : -1;
        // These signs keep a mean that all channels share from piling up in one of them.
        const double sign = std::popcount(row & (row >> 1U)) % 2 == 0 ? 1 : -1;
        entries[i] = static_cast<float>(
            sign * (std::has_single_bit(side) ? hadamard : std::cos(angle) + std::sin(angle))
            / std::sqrt(static_cast<double>(side)));
    }
    return Tensor::from({size, size}, entries);
}

/// Rotates the rows of `from`, which are `width` long, that one block starts with.
void rotateRows(const Tensor& matrix, const float* from, float* to, std::size_t width)
{
    const std::size_t side = matrix.shape().front();
    const std::span<const float> entries = matrix.values<float>();
    std::vector<double> sums(width);
    for (std::size_t column = 0; column < side; ++column) {
        std::ranges::fill(sums, 0);
        for (std::size_t row = 0; row < side; ++row) {
            const double entry = entries[(row * side) + column];
            for (std::size_t i = 0; i < width; ++i)
                sums[i] += entry * from[(row * width) + i];
        }
        std::ranges::copy(sums, to + (column * width));
    }
}

} // namespace

BlockRotation BlockRotation::forChannels(std::int64_t channels)
{
    for (std::int64_t apart = 0; apart <= usualRotationBlock; ++apart) {
        for (const std::int64_t size :
             {usualRotationBlock - (apart / 2), usualRotationBlock + apart}) {
            if (channels % size == 0)
                return {orthogonalMatrix(size), {}};
        }
    }
    if (channels < usualRotationBlock)
        return {orthogonalMatrix(channels), {}};
    // The rest takes a whole block with it, so that it is never too short to spread anything.
    return {orthogonalMatrix(usualRotationBlock),
            orthogonalMatrix(usualRotationBlock + (channels % usualRotationBlock))};
}

BlockRotation BlockRotation::inverse() const
{
    return {transpose(matrix), restSize() > 0 ? transpose(restMatrix) : Tensor()};
}

Tensor BlockRotation::apply(const Tensor& values, std::size_t axis) const
{
    if (axis == 1)
        return transpose(apply(transpose(values), 0));
    Tensor result = Tensor::allocate(DType::Float32, values.shape());
    const std::size_t width = values.shape()[1];
    const std::size_t blocks = (values.shape()[0] - restSize()) / blockSize();
    parallelFor(blocks + (restSize() > 0 ? 1 : 0), [&](std::size_t block) {
        const std::size_t first = block * blockSize() * width;
        rotateRows(block < blocks ? matrix : restMatrix, &values.values<float>()[first],
                   &result.writable<float>()[first], width);
    });
    return result;
}

} // namespace quantscope
