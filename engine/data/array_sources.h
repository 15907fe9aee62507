#pragma once

#include "engine/data/sample_source.h"

namespace quantscope {

/// One .npy or .npz file whose arrays hold all samples along their first axis.
[[nodiscard]] std::shared_ptr<const SampleSource> openArrayFile(
    const DataSpec& spec, const std::vector<ValueInfo>& inputs);

/// A folder in which each .npy or .npz file is one whole feed.
[[nodiscard]] std::shared_ptr<const SampleSource> openFeedFolder(
    const DataSpec& spec, const std::vector<ValueInfo>& inputs);

} // namespace quantscope
