#pragma once

#include "engine/workspace/workspace.h"

namespace quantscope {

/// What files that were dropped on the window together are taken for. Any may be empty.
struct DroppedFiles {
    Path model;
    Path recipe;
    DataSettings data;
};

/// Folders and NumPy files are data, the first for calibration and the second for evaluation.
/// A .json file is a recipe, and anything else a model.
[[nodiscard]] DroppedFiles sortDroppedFiles(const std::vector<Path>& paths);

} // namespace quantscope
