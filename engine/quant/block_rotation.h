#pragma once

#include "engine/tensor/tensor.h"

namespace quantscope {

/// An orthogonal transform of a vector of channels, a block at a time.
struct BlockRotation {
    Tensor matrix;     ///< For each whole block, from the first channel on. It is square.
    Tensor restMatrix; ///< For the channels that are left over; empty if there are none.

    /// Blocks of 32 if that divides `channels`; otherwise the divisor that is nearest to 32, or
    /// blocks of 32 with a rest. Blocks of a power of two get a Hadamard matrix, and others the
    /// Hartley transform, whose entries are nearly as even.
    [[nodiscard]] static BlockRotation forChannels(std::int64_t channels);

    [[nodiscard]] std::int64_t blockSize() const { return matrix.shape().front(); }
    [[nodiscard]] std::int64_t restSize() const
    {
        return restMatrix.size() > 0 ? restMatrix.shape().front() : 0;
    }
    [[nodiscard]] BlockRotation inverse() const;

    /// Rotates the float32 matrix `values` along `axis`, as a row vector times the matrix would be.
    [[nodiscard]] Tensor apply(const Tensor& values, std::size_t axis) const;
};

} // namespace quantscope
