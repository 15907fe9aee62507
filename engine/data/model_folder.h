#pragma once

#include "engine/base/input_file.h"
#include "engine/data/preprocessing.h"
#include "engine/model/graph.h"

namespace quantscope {

// A model's folder as Hugging Face lays it out: the model itself perhaps under onnx/, and the files
// that describe it beside it or one folder up.

/// Whether it is a folder with an .onnx or .safetensors file in it, or under onnx/.
[[nodiscard]] bool isModelFolder(const Path& path);

/// `path` itself unless it is a folder. Throws if that holds no model, or several to choose from.
[[nodiscard]] Path modelFileIn(const Path& path);

/// The file of that name that belongs to the model; empty if there is none.
[[nodiscard]] Path companionOf(const Path& model, const char* name);

/// By class; see `parseClassList()`. Throws if there are none.
[[nodiscard]] std::vector<std::string> readClassNames(const Path& path);

/// From `id2label` in the model's config.json; none if it has none, or only placeholders.
[[nodiscard]] std::vector<std::string> classNamesOf(const Path& model);

/// From the model's preprocessor_config.json; the defaults if it has none for pictures. A size that
/// `inputs` fix is left to them.
[[nodiscard]] Preprocessing pictureSettingsOf(const Path& model,
                                              const std::vector<ValueInfo>& inputs);

} // namespace quantscope
