#pragma once

#include "engine/base/input_file.h"
#include "engine/data/preprocessing.h"
#include "engine/model/graph.h"

namespace quantscope {

/// Reads the picture settings in the model's folder, from the file that transformers would take:
/// processor_config.json, timm's config.json, or preprocessor_config.json. Returns the defaults if
/// there are none. A size that `inputs` fix is left to them.
///
/// Settings that cannot be used are not thrown, but told in `Preprocessing::refusal`, so that they
/// stop only a job that reads pictures.
[[nodiscard]] Preprocessing pictureSettingsOf(const Path& model,
                                              const std::vector<ValueInfo>& inputs);

} // namespace quantscope
