#pragma once

#include "engine/data/sample_source.h"

namespace quantscope {

/// One .npy or .npz file whose arrays hold all samples along their first axis.
[[nodiscard]] std::shared_ptr<const SampleSource> openArrayFile(
    const DataSpec& spec, const std::vector<ValueInfo>& inputs);

/// Seeded noise in the shapes of the inputs.
[[nodiscard]] std::shared_ptr<const SampleSource> openRandom(const DataSpec& spec,
                                                             const std::vector<ValueInfo>& inputs);

/// A text file, tokenized. The model's other inputs, such as masks and caches, are filled in.
[[nodiscard]] std::shared_ptr<const SampleSource> openText(const DataSpec& spec,
                                                           const std::vector<ValueInfo>& inputs,
                                                           const Job& job);

/// Each of `feeds` is one whole feed: a .npy or .npz file, or a folder of input_N.pb files.
[[nodiscard]] std::shared_ptr<const SampleSource> openFeedFolder(
    const DataSpec& spec, const std::vector<Path>& feeds, const std::vector<ValueInfo>& inputs);

} // namespace quantscope
