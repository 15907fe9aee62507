#pragma once

#include "engine/base/input_file.h"

namespace quantscope {

/// Returns the shell command by which Optimum exports a checkpoint of transformers to ONNX. It is
/// empty unless a config.json beside the checkpoint names its architecture.
[[nodiscard]] std::string exportCommandFor(const Path& checkpoint);

} // namespace quantscope
