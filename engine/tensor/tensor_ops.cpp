#include "engine/tensor/tensor_ops.h"

#include "engine/base/error.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace quantscope {
namespace {

/// Calls `action` with a value of the C++ type that stores `type`. False if there is none.
template <typename Action>
bool withStorageType(DType type, const Action& action)
{
    const auto tryEach = [&]<typename... T>(T... value) {
        return ((type == dtypeOf<T>() && (action(value), true)) || ...);
    };
    return tryEach(float{}, double{}, std::int8_t{}, std::uint8_t{}, std::int16_t{},
                   std::uint16_t{}, std::int32_t{}, std::uint32_t{}, std::int64_t{},
                   std::uint64_t{});
}

bool isHalf(DType type)
{
    return type == DType::Float16 || type == DType::BFloat16;
}

template <typename To, typename From>
bool holdsExactly(From value)
{
    if constexpr (std::is_floating_point_v<From>) {
        const From limit = std::ldexp(From{1}, std::numeric_limits<To>::digits);
        return value == std::trunc(value) && value < limit
            && value >= (std::is_signed_v<To> ? -limit : 0);
    } else {
        return std::in_range<To>(value);
    }
}

template <typename To, typename From>
void convertValues(std::span<const From> from, std::span<To> to)
{
    std::ranges::transform(from, to.begin(), [](From value) {
        if constexpr (std::is_integral_v<To>) {
            if (!holdsExactly<To>(value))
                throw badInput(nameOf(dtypeOf<To>()), " cannot hold the value ", +value, '.');
        }
        return static_cast<To>(value);
    });
}

std::int64_t strideOf(const Shape& shape, std::int64_t axis)
{
    return static_cast<std::int64_t>(elementCount({shape.begin() + axis + 1, shape.end()}));
}

Tensor retyped(const Tensor& tensor, DType type)
{
    return Tensor::fromBytes(type, tensor.shape(), tensor.bytes());
}

} // namespace

bool isConvertible(DType type)
{
    return type == DType::Bool || isHalf(type) || withStorageType(type, [](auto) {});
}

Tensor convert(const Tensor& tensor, DType type)
{
    if (tensor.dtype() == type)
        return tensor;
    if (!isConvertible(tensor.dtype()) || !isConvertible(type))
        throw badInput("cannot convert ", nameOf(tensor.dtype()), " to ", nameOf(type), '.');

    if (tensor.dtype() == DType::Bool)
        return convert(retyped(tensor, DType::UInt8), type);
    if (isHalf(tensor.dtype())) {
        Tensor wide = Tensor::allocate(DType::Float32, tensor.shape());
        std::ranges::transform(tensor.values<std::uint16_t>(), wide.writable<float>().begin(),
                               tensor.dtype() == DType::Float16 ? fromFloat16 : fromBFloat16);
        return convert(wide, type);
    }
    if (type == DType::Bool) {
        const Tensor flags = convert(tensor, DType::UInt8);
        if (std::ranges::any_of(flags.values<std::uint8_t>(), [](int flag) { return flag > 1; }))
            throw badInput("bool cannot hold values other than 0 and 1.");
        return retyped(flags, type);
    }

    Tensor result = Tensor::allocate(type, tensor.shape());
    if (isHalf(type)) {
        const Tensor wide = convert(tensor, DType::Float32);
        std::ranges::transform(wide.values<float>(), result.writable<std::uint16_t>().begin(),
                               type == DType::Float16 ? toFloat16 : toBFloat16);
        return result;
    }
    withStorageType(tensor.dtype(), [&]<typename From>(From) {
        withStorageType(type, [&]<typename To>(To) {
            convertValues(tensor.values<From>(), result.writable<To>());
        });
    });
    return result;
}

Tensor gatherStrided(const Tensor& storage, const Shape& shape, const Shape& strides)
{
    const std::size_t width = bitWidth(storage.dtype()) / 8;
    Tensor result = Tensor::allocate(storage.dtype(), shape);
    const std::byte* from = storage.bytes().data();
    std::byte* to = result.writable<std::byte>().data();
    Shape position(shape.size(), 0);
    std::int64_t offset = 0;
    for (std::size_t i = 0; i < result.size(); ++i) {
        std::memcpy(to + (i * width), from + (offset * width), width);
        for (std::size_t axis = shape.size(); axis-- > 0;) {
            offset += strides[axis];
            if (++position[axis] < shape[axis])
                break;
            offset -= strides[axis] * std::exchange(position[axis], 0);
        }
    }
    return result;
}

Tensor broadcastTo(const Tensor& tensor, const Shape& shape)
{
    const Shape& own = tensor.shape();
    if (own == shape)
        return tensor;
    Shape strides(shape.size());
    for (std::size_t back = 1; back <= own.size(); ++back) {
        const std::int64_t length = own[own.size() - back];
        if (back > shape.size() || (length != 1 && length != shape[shape.size() - back]))
            throw badInput("cannot broadcast ", toString(own), " to ", toString(shape), '.');
        strides[shape.size() - back] =
            length == 1 ? 0 : strideOf(own, static_cast<std::int64_t>(own.size() - back));
    }
    return gatherStrided(tensor, shape, strides);
}

Tensor transpose(const Tensor& tensor, const std::vector<std::int64_t>& order)
{
    const std::size_t rank = tensor.rank();
    std::vector<std::int64_t> axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    if (!std::ranges::is_permutation(order, axes) || bitWidth(tensor.dtype()) < 8)
        throw badInput("cannot transpose ", toString(tensor.shape()), " by ", toString(order), '.');

    Shape shape(rank);
    Shape strides(rank);
    for (std::size_t i = 0; i < rank; ++i) {
        shape[i] = tensor.shape()[order[i]];
        strides[i] = strideOf(tensor.shape(), order[i]);
    }
    return gatherStrided(tensor, shape, strides);
}

Tensor transpose(const Tensor& tensor)
{
    std::vector<std::int64_t> order(tensor.rank());
    std::iota(order.rbegin(), order.rend(), 0);
    return transpose(tensor, order);
}

Tensor take(const Tensor& tensor, std::size_t axis, const std::vector<std::int64_t>& indices)
{
    Shape shape = tensor.shape();
    const auto at = shape.begin() + static_cast<std::ptrdiff_t>(axis);
    const std::size_t outer = elementCount({shape.begin(), at});
    const std::size_t slice = storageBytes(tensor.dtype(), elementCount({at + 1, shape.end()}));
    const std::int64_t length = std::exchange(*at, std::ssize(indices));
    Tensor result = Tensor::allocate(tensor.dtype(), shape);
    auto next = result.writable<std::byte>().begin();
    for (std::size_t i = 0; i < outer; ++i) {
        for (const std::int64_t index : indices)
            next = std::ranges::copy(tensor.bytes().subspan(((i * length) + index) * slice, slice),
                                     next)
                       .out;
    }
    return result;
}

Tensor concatenate(const std::vector<Tensor>& parts, std::size_t axis)
{
    Shape shape = parts.at(0).shape();
    shape.at(axis) = 0;
    for (const Tensor& part : parts) {
        Shape expected = shape;
        expected[axis] = part.rank() == shape.size() ? part.shape()[axis] : 0;
        if (part.shape() != expected || part.dtype() != parts[0].dtype())
            throw badInput("the parts of a concatenation do not fit each other.");
        shape[axis] += expected[axis];
    }
    const std::size_t outer =
        elementCount({shape.begin(), shape.begin() + static_cast<std::ptrdiff_t>(axis)});
    Tensor result = Tensor::allocate(parts[0].dtype(), shape);
    auto next = result.writable<std::byte>().begin();
    for (std::size_t i = 0; i < outer; ++i) {
        for (const Tensor& part : parts)
            next = std::ranges::copy(
                       part.bytes().subspan(i * (part.byteSize() / outer), part.byteSize() / outer),
                       next)
                       .out;
    }
    return result;
}

} // namespace quantscope
