#pragma once

#include "engine/data/sample_source.h"
#include "engine/runtime/runtime.h"

namespace quantscope {

/// Runs a normalized float16 graph with every result rounded, and returns a sentence that names the
/// first node whose result does not fit. It is empty if there is none. A mask may overflow
/// downwards.
[[nodiscard]] std::string describeFirstOverflow(const GraphFile& file, const SampleSource& source,
                                                const Runtime& runtime, const Job& job);

} // namespace quantscope
