#include "engine/backends/cpu/packing.h"

namespace quantscope::cpu {
namespace {

// With the width a constant, the compiler vectorizes these.

template <unsigned Bits>
void pack(std::span<const std::uint8_t> fields, std::uint8_t* packed)
{
    constexpr std::size_t perByte = 8 / Bits;
    const auto byteOf = [fields](std::size_t byte, std::size_t count) {
        unsigned value = 0;
        for (std::size_t i = 0; i < count; ++i)
            value |= (fields[(byte * perByte) + i] & ((1U << Bits) - 1)) << (i * Bits);
        return static_cast<std::uint8_t>(value);
    };
    const std::size_t whole = fields.size() / perByte;
    for (std::size_t byte = 0; byte < whole; ++byte)
        packed[byte] = byteOf(byte, perByte);
    if (fields.size() % perByte != 0)
        packed[whole] = byteOf(whole, fields.size() % perByte);
}

template <unsigned Bits>
void unpack(const std::uint8_t* packed, std::size_t count, std::uint8_t* fields)
{
    constexpr std::size_t perByte = 8 / Bits;
    for (std::size_t byte = 0; byte < (count + perByte - 1) / perByte; ++byte) {
        const std::uint8_t value = packed[byte];
        for (std::size_t i = 0; i < perByte; ++i)
            fields[(byte * perByte) + i] = value >> (i * Bits);
    }
}

} // namespace

void packFields(std::span<const std::uint8_t> fields, std::size_t bits, std::uint8_t* packed)
{
    (bits == 4 ? pack<4> : pack<2>)(fields, packed);
}

void unpackFields(const std::uint8_t* packed, std::size_t count, std::size_t bits,
                  std::uint8_t* fields)
{
    (bits == 4 ? unpack<4> : unpack<2>)(packed, count, fields);
}

} // namespace quantscope::cpu
