#pragma once

#include "engine/workspace/project.h"

namespace quantscope {

/// What files that were dropped on the window together are taken for. Any may be empty.
struct DroppedFiles {
    Path model; ///< Or a project.
    Path recipe;
    DataSettings data;
};

/// Folders and NumPy files are data, the first for calibration and the second for evaluation.
/// A .json file is a recipe, and anything else a model or a project.
[[nodiscard]] DroppedFiles sortDroppedFiles(const std::vector<Path>& paths);

} // namespace quantscope
