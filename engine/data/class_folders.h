#pragma once

#include "engine/data/class_numbers.h"

namespace quantscope {

/// The class of each of `files`, by the subfolder of `folder` that it lies in. Folders such as
/// train/ and val/ above the classes are looked through. None where there are no such subfolders.
[[nodiscard]] Labels labelsBySubfolder(const Path& folder, const std::vector<Path>& files,
                                       const std::vector<std::string>& classNames);

/// Returns the places of `files` in the order in which samples are drawn. It starts with one file
/// of each class, and goes on in proportion to the classes' sizes. The files that are drawn from a
/// class are spread over all of it. Without `classes`, each folder counts as one.
[[nodiscard]] std::vector<std::size_t> drawOverClasses(const std::vector<Path>& files,
                                                       const std::vector<std::int64_t>& classes);

} // namespace quantscope
