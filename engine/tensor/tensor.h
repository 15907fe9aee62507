#pragma once

#include "engine/tensor/dtype.h"

#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace quantscope {

using Shape = std::vector<std::int64_t>;

/// Throws on a negative dimension or a count too large to address.
[[nodiscard]] std::size_t elementCount(const Shape& shape);

/// Types narrower than a byte are packed, with padding only at the end.
[[nodiscard]] std::size_t storageBytes(DType type, std::size_t elements);

/// "[64, 3, 7, 7]".
[[nodiscard]] std::string toString(const Shape& shape);

/// Counts a negative axis from the end. Throws if `rank` has no such axis.
[[nodiscard]] std::size_t resolveAxis(std::int64_t axis, std::size_t rank);

/// A dense row-major array. Copies are cheap and share the elements, which nobody changes once the
/// tensor has been filled, so a Tensor can be read from any thread.
class Tensor {
public:
    Tensor() = default;

    /// New storage with undefined content, to be filled through `writable()`.
    [[nodiscard]] static Tensor allocate(DType type, Shape shape);

    /// Looks at `data` without copying it. `owner`, if given, is kept alive by every copy.
    /// `data` must be aligned for one element.
    [[nodiscard]] static Tensor view(DType type, Shape shape, const void* data,
                                     std::shared_ptr<const void> owner = {});

    /// Throws unless `bytes` is exactly as long as the type and shape need.
    [[nodiscard]] static Tensor fromBytes(DType type, Shape shape,
                                          std::span<const std::byte> bytes);

    template <typename T>
    [[nodiscard]] static Tensor from(Shape shape, const std::vector<T>& values)
    {
        return fromBytes(dtypeOf<T>(), std::move(shape), std::as_bytes(std::span(values)));
    }

    /// Of the type String, with one UTF-8 text for each element. It has no `bytes()`.
    [[nodiscard]] static Tensor ofTexts(Shape shape, std::vector<std::string> texts);

    [[nodiscard]] DType dtype() const { return m_dtype; }
    [[nodiscard]] const Shape& shape() const { return m_shape; }
    [[nodiscard]] std::size_t rank() const { return m_shape.size(); }
    [[nodiscard]] std::size_t size() const { return m_size; }
    [[nodiscard]] std::size_t byteSize() const { return storageBytes(m_dtype, m_size); }

    /// The storage read as `T`, which the caller has matched to `dtype()`.
    template <typename T>
    [[nodiscard]] std::span<const T> values() const
    {
        return {static_cast<const T*>(m_data), byteSize() / sizeof(T)};
    }
    [[nodiscard]] const void* data() const { return m_data; }
    [[nodiscard]] std::span<const std::byte> bytes() const { return values<std::byte>(); }

    /// Only for the type String.
    [[nodiscard]] std::span<const std::string> texts() const
    {
        return {static_cast<const std::string*>(m_data), m_size};
    }

    /// The same elements in storage of their own.
    [[nodiscard]] Tensor copied() const;

    /// For filling a tensor that `allocate()` has just made.
    template <typename T>
    [[nodiscard]] std::span<T> writable()
    {
        return {static_cast<T*>(const_cast<void*>(m_data)), byteSize() / sizeof(T)};
    }

    /// What keeps the elements alive; null for a view of memory that is someone else's.
    [[nodiscard]] const std::shared_ptr<const void>& owner() const { return m_owner; }

    /// The same elements under another shape. Throws if their number differs.
    [[nodiscard]] Tensor reshaped(Shape shape) const;

    /// `count` slices of the first axis from `first` on, without copying.
    [[nodiscard]] Tensor rows(std::size_t first, std::size_t count) const;

private:
    DType m_dtype = DType::Undefined;
    Shape m_shape;
    std::size_t m_size = 0;
    const void* m_data = nullptr;
    std::shared_ptr<const void> m_owner;
};

struct NamedTensor {
    std::string name;
    Tensor tensor;
};

} // namespace quantscope
