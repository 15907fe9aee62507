#pragma once

#include <bit>
#include <cmath>

namespace quantscope::emulation {

/// Where x86 passes a NaN's sign and payload on, CUDA's arithmetic and its conversion from float16
/// always give the same NaN.
inline float asComputed(float number)
{
    return std::isnan(number) ? std::bit_cast<float>(0x7fffffffU) : number;
}

} // namespace quantscope::emulation
