#pragma once

#include "engine/data/sample_source.h"
#include "engine/quant/arithmetic.h"
#include "engine/runtime/runtime.h"

#include <unordered_map>

namespace quantscope {

/// How far one value reaches.
struct ValueExtent {
    Range range;                  ///< Of its finite elements, and zero.
    std::size_t mostElements = 0; ///< In any run.
    bool isFinite = true;

    void add(const Tensor& tensor);
    void merge(const ValueExtent& other);
};

/// By name. A value that no run has computed is missing.
using ValueExtents = std::unordered_map<std::string, ValueExtent>;

/// Runs the normalized graph over `source`, and observes every float32 value that is no constant.
/// That includes the branches of an If, but not the body of a Loop or a Scan.
[[nodiscard]] ValueExtents measureExtents(GraphFile file, const SampleSource& source,
                                          const Runtime& runtime, const Job& job);

} // namespace quantscope
