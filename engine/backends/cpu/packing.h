#pragma once

// Between codes of 4 or 2 bits, packed with the first in the lowest bits, and a byte for each.

#include <cstdint>
#include <span>

namespace quantscope::cpu {

/// Only the low bits of each of `fields` count. The last byte is padded with zeros.
void packFields(std::span<const std::uint8_t> fields, std::size_t bits, std::uint8_t* packed);

/// Leaves anything in the high bits, and writes as many fields as the bytes that it reads hold.
void unpackFields(const std::uint8_t* packed, std::size_t count, std::size_t bits,
                  std::uint8_t* fields);

} // namespace quantscope::cpu
