#include "engine/plan/unsigned_codes.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::int32_t unsignedOffset = 128;

} // namespace

QuantParams shiftedToUnsigned(QuantParams params)
{
    params.format = Format::UInt8;
    params.codes = {params.codes.lowest + unsignedOffset, params.codes.highest + unsignedOffset};
    for (std::int32_t& zeroPoint : params.zeroPoints)
        zeroPoint += unsignedOffset;
    return params;
}

QuantizedTensor shiftedToUnsigned(QuantizedTensor quantized)
{
    Tensor codes = Tensor::allocate(DType::UInt8, quantized.codes.shape());
    std::ranges::transform(
        quantized.codes.values<std::int8_t>(), codes.writable<std::uint8_t>().begin(),
        [](std::int8_t code) { return static_cast<std::uint8_t>(code + unsignedOffset); });
    return {std::move(codes), shiftedToUnsigned(std::move(quantized.params))};
}

} // namespace quantscope
