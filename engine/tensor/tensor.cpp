#include "engine/tensor/tensor.h"

#include "engine/base/error.h"
#include "engine/base/parallel.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

namespace quantscope {
namespace {

/// Leaves room to count bits of the widest type in 64 bits.
constexpr std::size_t maxElements = std::size_t{1} << 56U;

std::shared_ptr<void> allocateBytes(std::size_t bytes)
{
    // Faulting a large result in page by page takes longer than computing it.
    constexpr std::size_t hugePage = std::size_t{2} << 20U;
    const std::size_t alignment = bytes >= 2 * hugePage ? hugePage : 64;
    const std::size_t padded =
        std::max<std::size_t>(divideRoundingUp(bytes, alignment), 1) * alignment;
    void* memory = std::aligned_alloc(alignment, padded);
    if (memory == nullptr)
        throw failure("Out of memory: a tensor needs ", formatBytes(bytes), '.');
    if (alignment == hugePage)
        ::madvise(memory, padded, MADV_HUGEPAGE);
    return {memory, std::free};
}

} // namespace

std::size_t elementCount(const Shape& shape)
{
    std::size_t count = 1;
    for (const std::int64_t length : shape) {
        if (length < 0)
            throw badInput("the shape ", toString(shape), " has a negative dimension.");
        if (__builtin_mul_overflow(count, length, &count) || count > maxElements)
            throw badInput("the shape ", toString(shape), " is too large.");
    }
    return count;
}

std::size_t storageBytes(DType type, std::size_t elements)
{
    return divideRoundingUp(elements * bitWidth(type), 8);
}

std::string toString(const Shape& shape)
{
    std::string text = "[";
    for (const std::int64_t length : shape)
        text += concat(text.size() > 1 ? ", " : "", length);
    return text + "]";
}

std::size_t resolveAxis(std::int64_t axis, std::size_t rank)
{
    const auto count = static_cast<std::int64_t>(rank);
    if (axis < -count || axis >= count)
        throw badInput("there is no axis ", axis, " in a tensor of rank ", rank, '.');
    return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

Tensor Tensor::allocate(DType type, Shape shape)
{
    const std::shared_ptr<void> memory = allocateBytes(storageBytes(type, elementCount(shape)));
    return view(type, std::move(shape), memory.get(), memory);
}

Tensor Tensor::view(DType type, Shape shape, const void* data, std::shared_ptr<const void> owner)
{
    Tensor tensor;
    tensor.m_dtype = type;
    tensor.m_size = elementCount(shape);
    tensor.m_shape = std::move(shape);
    tensor.m_data = data;
    tensor.m_owner = std::move(owner);
    return tensor;
}

Tensor Tensor::fromBytes(DType type, Shape shape, std::span<const std::byte> bytes)
{
    if (const std::size_t needed = storageBytes(type, elementCount(shape));
        needed != bytes.size()) {
        throw badInput("it holds ", bytes.size(), " bytes, but ", nameOf(type), ' ',
                       toString(shape), " needs ", needed,
                       ". The file is damaged; export or save it again.");
    }
    Tensor tensor = allocate(type, std::move(shape));
    std::ranges::copy(bytes, tensor.writable<std::byte>().begin());
    return tensor;
}

Tensor Tensor::ofTexts(Shape shape, std::vector<std::string> texts)
{
    if (elementCount(shape) != texts.size())
        throw failure(countOf(texts.size(), "text"), " do not make the shape ", toString(shape),
                      '.');
    const auto owner = std::make_shared<std::vector<std::string>>(std::move(texts));
    return view(DType::String, std::move(shape), owner->data(), owner);
}

Tensor Tensor::copied() const
{
    return m_dtype == DType::String ? ofTexts(m_shape, {texts().begin(), texts().end()})
                                    : fromBytes(m_dtype, m_shape, bytes());
}

Tensor Tensor::reshaped(Shape shape) const
{
    if (elementCount(shape) != m_size)
        throw badInput("cannot reshape ", toString(m_shape), " to ", toString(shape), '.');
    return view(m_dtype, std::move(shape), m_data, m_owner);
}

Tensor Tensor::rows(std::size_t first, std::size_t count) const
{
    if (rank() == 0 || first + count > static_cast<std::size_t>(m_shape[0]))
        throw failure("Rows ", first, " to ", first + count, " lie outside ", toString(m_shape),
                      '.');
    Shape shape = m_shape;
    shape[0] = 1;
    const std::size_t rowBytes = m_dtype == DType::String
        ? elementCount(shape) * sizeof(std::string)
        : storageBytes(m_dtype, elementCount(shape));
    shape[0] = static_cast<std::int64_t>(count);
    return view(m_dtype, std::move(shape), bytes().data() + (first * rowBytes), m_owner);
}

} // namespace quantscope
