#pragma once

// Included before each .cu file, so that the arithmetic that it shares with the CPU gives CUDA's
// NaN.

#include "computed_nan.h"
#include "engine/base/host_device.h"

#define QUANTSCOPE_COMPUTED(number) quantscope::emulation::asComputed(number)

// The device's copies of the shared functions now differ from the host's, so they need other names.
#undef QUANTSCOPE_HOST_DEVICE
#define QUANTSCOPE_HOST_DEVICE __attribute__((abi_tag("device")))
