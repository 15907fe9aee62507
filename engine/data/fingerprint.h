#pragma once

#include "engine/data/sample_source.h"

namespace quantscope {

/// A short text that changes with the samples, and not when they are copied or moved. It covers
/// their count, their files, the names of those below `folder`, and the first batch as the model
/// gets it. Of a file over 64 MiB it reads 64 pieces that are spread over it.
[[nodiscard]] std::string fingerprintOf(const SampleSource& source, const Path& folder,
                                        const Job& job = {});

} // namespace quantscope
