#pragma once

#include "engine/data/sample_source.h"

namespace quantscope {

/// Opens `files`, which are `spec.path` itself or lie below it. Each window of a recording is a
/// sample and a feed. The recordings are decoded once, so that those that cannot be read are known
/// and left out.
[[nodiscard]] std::shared_ptr<const SampleSource> openRecordings(
    const DataSpec& spec, const std::vector<Path>& files, const std::vector<ValueInfo>& inputs,
    const Job& job);

} // namespace quantscope
