#pragma once

#include "engine/data/image_input.h"
#include "engine/data/sample_source.h"

namespace quantscope {

/// The files under `folder` that are named as pictures, folder by folder, in natural order.
[[nodiscard]] std::vector<Path> picturesIn(const Path& folder, std::size_t limit, const Job& job);

/// Reads each of `files` once, so that those that cannot be read are known and left out.
[[nodiscard]] std::shared_ptr<const SampleSource> openPictures(const DataSpec& spec,
                                                               const std::vector<Path>& files,
                                                               const std::vector<ValueInfo>& inputs,
                                                               const Job& job);

} // namespace quantscope
