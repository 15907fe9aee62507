#pragma once

// A companion is a file that an output refers to by name, as an ONNX model does to its external
// data. For the output NAME it is NAME.data or, if that is taken, NAME.2.data and so on.

#include "engine/base/input_file.h"

#include <string>
#include <vector>

namespace quantscope {

[[nodiscard]] std::string usualCompanionOf(const Path& output);

/// Returns the first name that no file has, and that no file beside `output` refers to. A model
/// that has lost its data would otherwise load the new data, and compute nonsense.
[[nodiscard]] std::string freeCompanionOf(const Path& output);

/// Returns the companions that the present file `output` refers to, and no other file beside it,
/// such as a copy that was made to keep it. They can be replaced together with `output`.
[[nodiscard]] std::vector<Path> soleCompanionsOf(const Path& output);

} // namespace quantscope
