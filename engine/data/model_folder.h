#pragma once

#include "engine/base/input_file.h"

#include <string>
#include <vector>

namespace quantscope {

// A model's folder as Hugging Face lays it out: the model itself perhaps under onnx/, and the files
// that describe it beside it or in the folder that holds onnx/.

/// Whether it is a folder with an .onnx or .safetensors file in it, or under onnx/.
[[nodiscard]] bool isModelFolder(const Path& path);

/// `path` itself unless it is a folder. Throws if that holds no model, several to choose from, or
/// shards without their index.
[[nodiscard]] Path modelFileIn(const Path& path);

/// The file of that name that belongs to the model; empty if there is none. Throws if it is a
/// link that leads nowhere.
[[nodiscard]] Path companionOf(const Path& model, const char* name);

/// Returns every settings or tokenizer file that belongs to the model. It never throws.
[[nodiscard]] std::vector<Path> settingsFilesOf(const Path& model);

/// By class; see `parseClassList()`. Throws if there are none.
[[nodiscard]] std::vector<std::string> readClassNames(const Path& path);

/// From `id2label` in the model's config.json; none if it has none, or only placeholders.
[[nodiscard]] std::vector<std::string> classNamesOf(const Path& model);

} // namespace quantscope
