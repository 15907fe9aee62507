#pragma once

// Lists of plain values as bytes: a count of 64 bits, and then the values as they lie in memory.

#include "engine/base/error.h"

#include <bit>
#include <cstdint>

namespace quantscope {

static_assert(std::endian::native == std::endian::little);

template <typename Items>
void putList(std::string& bytes, const Items& items)
{
    const std::uint64_t count = items.size();
    bytes.append(reinterpret_cast<const char*>(&count), sizeof count);
    bytes.append(reinterpret_cast<const char*>(items.data()), count * sizeof(*items.data()));
}

inline void requireIntact(bool holds)
{
    if (!holds)
        throw badInput("its calibration is damaged.");
}

/// Takes a list off the front of `bytes`. Throws if they are too few.
template <typename Items>
Items takeList(std::string_view& bytes)
{
    constexpr std::size_t width = sizeof(typename Items::value_type);
    std::uint64_t count = 0;
    requireIntact(bytes.copy(reinterpret_cast<char*>(&count), sizeof count) == sizeof count);
    bytes.remove_prefix(sizeof count);
    requireIntact(count <= bytes.size() / width);
    Items items;
    items.resize(count);
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(items.data()), count * width));
    return items;
}

} // namespace quantscope
