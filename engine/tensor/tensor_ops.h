#pragma once

#include "engine/tensor/tensor.h"

namespace quantscope {

/// Whether `convert()` handles `type`: bool, and the floats and integers of a byte or more.
[[nodiscard]] bool isConvertible(DType type);

/// The same values in another type; `tensor` itself if it has that type already.
/// Floats are rounded. Throws if an integer type cannot hold a value exactly.
[[nodiscard]] Tensor convert(const Tensor& tensor, DType type);

/// The elements of `storage` that `strides` pick, which must stay inside it. Elements are a byte or
/// more.
[[nodiscard]] Tensor gatherStrided(const Tensor& storage, const Shape& shape, const Shape& strides);

/// By NumPy's rules. Throws if they do not allow it.
[[nodiscard]] Tensor broadcastTo(const Tensor& tensor, const Shape& shape);

/// Axis `i` of the result is axis `order[i]` of `tensor`.
[[nodiscard]] Tensor transpose(const Tensor& tensor, const std::vector<std::int64_t>& order);

/// Axes last to first: the default of ONNX's Transpose, and the way out of Fortran order.
[[nodiscard]] Tensor transpose(const Tensor& tensor);

/// The slices at `indices` along `axis`. Elements are a byte or more.
[[nodiscard]] Tensor take(const Tensor& tensor, std::size_t axis,
                          const std::vector<std::int64_t>& indices);

/// Throws unless the parts differ only in their length along `axis`. Elements are a byte or more.
[[nodiscard]] Tensor concatenate(const std::vector<Tensor>& parts, std::size_t axis);

/// One element of a float32, float16 or bfloat16 tensor.
[[nodiscard]] inline float floatAt(const Tensor& tensor, std::size_t index)
{
    if (tensor.dtype() == DType::Float32)
        return static_cast<const float*>(tensor.data())[index];
    const std::uint16_t bits = static_cast<const std::uint16_t*>(tensor.data())[index];
    return tensor.dtype() == DType::Float16 ? fromFloat16(bits) : fromBFloat16(bits);
}

template <typename T>
[[nodiscard]] std::vector<T> toVector(const Tensor& tensor)
{
    const Tensor converted = convert(tensor, dtypeOf<T>());
    const std::span<const T> values = converted.values<T>();
    return {values.begin(), values.end()};
}

} // namespace quantscope
