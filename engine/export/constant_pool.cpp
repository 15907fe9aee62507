#include "engine/export/constant_pool.h"

#include "engine/quant/transposed_codes.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

std::size_t digestOfBytes(const Tensor& tensor)
{
    return std::hash<std::string_view>()(
        {static_cast<const char*>(tensor.data()), tensor.byteSize()});
}

} // namespace

ConstantPool::Key ConstantPool::keyOf(const Tensor& tensor)
{
    // Both halves of a byte count alike, since either may hold a code of 4 bits.
    std::uint64_t sum = 0;
    for (const unsigned byte : tensor.values<std::uint8_t>())
        sum += ((byte >> 4U) * (byte >> 4U)) + ((byte & 15U) * (byte & 15U));
    return {tensor.dtype(), tensor.size(), sum};
}

std::optional<ConstantPool::Match> ConstantPool::find(const Tensor& tensor) const
{
    const auto [first, end] = m_entries.equal_range(keyOf(tensor));
    if (first == end)
        return std::nullopt;
    // Permutations of one weight share a key, so the digests are made once for all of them.
    const Shape& shape = tensor.shape();
    const std::size_t digest = digestOfBytes(tensor);
    std::optional<std::size_t> digestOfTurned;
    for (auto each = first; each != end; ++each) {
        const Entry& entry = each->second;
        if (entry.digest == digest) {
            if (entry.shape == shape)
                return Match{entry.name, Relation::Same};
            if (isConvertible(tensor.dtype()))
                return Match{entry.name, Relation::Reshaped};
        }
        if (shape.size() != 2 || entry.shape != Shape{shape[1], shape[0]})
            continue;
        if (const auto turned = digestOfTurned ? std::nullopt : transposedCodes(tensor))
            digestOfTurned = digestOfBytes(*turned);
        if (entry.digest == digestOfTurned)
            return Match{entry.name, Relation::Transposed};
    }
    return std::nullopt;
}

void ConstantPool::add(const std::string& name, const Tensor& tensor)
{
    m_entries.emplace(keyOf(tensor), Entry{name, tensor.shape(), digestOfBytes(tensor)});
}

} // namespace quantscope
