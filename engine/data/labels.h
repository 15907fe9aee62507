#pragma once

#include "engine/base/input_file.h"

#include <vector>

namespace quantscope {

/// The class numbers in a .npy file, in the array `labels` of a .npz file, or in a text file.
/// Throws unless there are equally many for each of `samples`.
[[nodiscard]] std::vector<std::int64_t> readLabels(const Path& path, std::size_t samples);

/// The same for samples that are `files` under `folder`. Where a text file's rows name files, they
/// are matched by name and not by position.
[[nodiscard]] std::vector<std::int64_t> readLabelsFor(const Path& path, const Path& folder,
                                                      const std::vector<Path>& files);

} // namespace quantscope
