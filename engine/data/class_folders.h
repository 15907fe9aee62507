#pragma once

#include "engine/data/class_numbers.h"

namespace quantscope {

/// The class of each of `files`, by the subfolder of `folder` that it lies in. Folders such as
/// train/ and val/ above the classes are looked through. None where there are no such subfolders.
[[nodiscard]] Labels labelsBySubfolder(const Path& folder, const std::vector<Path>& files,
                                       const std::vector<std::string>& classNames);

/// The places of `files` in an order that takes one from each folder in turn, so that any number of
/// the first are spread over the folders. Given their `classes`, it takes turns among those first.
/// The files of a single folder keep their order.
[[nodiscard]] std::vector<std::size_t> spreadOverFolders(const std::vector<Path>& files,
                                                         const std::vector<std::int64_t>& classes);

} // namespace quantscope
