#pragma once

// The checks that every back end must pass. They need no Qt, so they also build on a GPU server.

#include "engine/backends/backend.h"

#include <algorithm>

namespace quantscope::conformance {

struct Check {
    std::string name;
    std::function<void(const Backend&)> run; ///< Throws, saying what differs.
};

/// Values that peers produced: vectors.json but for its FNUZ and unsaturated cases, and Model
/// Optimizer's worked values.
[[nodiscard]] std::vector<Check> recordedVectors();

/// Every kernel against the reference back end, on awkward shapes, groupings and values.
[[nodiscard]] std::vector<Check> againstReference();

/// The same on millions of elements, which is too many for an emulated device.
[[nodiscard]] std::vector<Check> largeTensors();

/// All but `largeTensors()`.
[[nodiscard]] inline std::vector<Check> allChecks()
{
    std::vector<Check> checks = recordedVectors();
    for (Check& check : againstReference())
        checks.push_back(std::move(check));
    return checks;
}

/// Bit patterns, with all NaNs alike.
inline std::vector<std::uint32_t> comparable(std::span<const float> values)
{
    std::vector<std::uint32_t> bits(values.size());
    std::ranges::transform(values, bits.begin(),
                           [](float value) { return bitsOf(std::isnan(value) ? NAN : value); });
    return bits;
}

/// Throws at the first element that differs.
template <typename Values>
void requireEqual(const char* what, const Values& actual, const Values& expected)
{
    if (actual.size() != expected.size())
        throw failure(what, ": ", actual.size(), " values, not ", expected.size());
    for (std::size_t i = 0; i < actual.size(); ++i) {
        if (actual[i] != expected[i])
            throw failure(what, '[', i, "] is ", formatReal(static_cast<double>(actual[i])),
                          ", not ", formatReal(static_cast<double>(expected[i])));
    }
}

} // namespace quantscope::conformance
