// Highway includes this file once per instruction set.
#include "engine/backends/cpu/kernels.h"

#include <map>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/kernels.cpp"
#include <hwy/foreach_target.h> // Must come before the -inl.h files.

#include "engine/backends/cpu/coding-inl.h"
#include "engine/backends/cpu/statistics-inl.h"

namespace quantscope::cpu::HWY_NAMESPACE {
namespace {

constexpr Kernels kernels{HWY_TARGET, widen,      extendRanges, encode,     encodeRuns, decode,
                          roundTrip,  addSquares, addToBins,    searchCost, copyNonZero};

} // namespace
} // namespace quantscope::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace quantscope::cpu {

std::vector<const Kernels*> supportedKernels()
{
    std::map<std::int64_t, const Kernels*> compiled; // Highway gives better targets lower bits.
#define QUANTSCOPE_ADD_TARGET(TARGET, NAMESPACE) compiled.emplace(TARGET, &NAMESPACE::kernels);
    HWY_VISIT_TARGETS(QUANTSCOPE_ADD_TARGET)
#undef QUANTSCOPE_ADD_TARGET

    std::vector<const Kernels*> supported;
    for (const auto& [target, kernels] : compiled) {
        if ((hwy::SupportedTargets() & target) != 0)
            supported.push_back(kernels);
    }
    return supported;
}

const char* Kernels::name() const
{
    return target == HWY_AVX3 ? "AVX-512" : hwy::TargetName(target);
}

} // namespace quantscope::cpu
#endif
