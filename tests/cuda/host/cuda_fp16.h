#pragma once

#include "computed_nan.h"
#include "engine/tensor/dtype.h"

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier): the names are CUDA's.

struct __half {
    unsigned short bits;
};

inline __half __ushort_as_half(unsigned short bits)
{
    return {bits};
}

inline float __half2float(__half value)
{
    return quantscope::emulation::asComputed(quantscope::fromFloat16(value.bits));
}

// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)
