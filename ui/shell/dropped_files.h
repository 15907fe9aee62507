#pragma once

#include "engine/workspace/project.h"

namespace quantscope {

/// What files that were dropped on the window together are taken for. Any may be empty.
struct DroppedFiles {
    Path model; ///< Or a project.
    Path recipe;
    DataSettings data;
};

/// Text files, NumPy files and folders without a model are data, the first for calibration and the
/// second for evaluation. A .json file is a recipe unless it is a tokenizer or a checkpoint's
/// index, and anything else a model or a project.
[[nodiscard]] DroppedFiles sortDroppedFiles(const std::vector<Path>& paths);

} // namespace quantscope
