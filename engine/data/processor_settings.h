#pragma once

#include "engine/data/image_processors.h"
#include "engine/data/preprocessing.h"

#include <nlohmann/json_fwd.hpp>

namespace quantscope {

/// Translates the saved settings of an image processor of transformers. Throws, with a clause that
/// names the setting, if one is not implemented or not valid.
[[nodiscard]] Preprocessing settingsOfProcessor(const nlohmann::json& saved,
                                                const ImageProcessor& processor);

/// Translates timm's `pretrained_cfg`, and throws likewise. `fixedSize` is the size that the model
/// takes, if it takes only one.
[[nodiscard]] Preprocessing settingsOfTimm(const nlohmann::json& saved,
                                           std::optional<Preprocessing::Size> fixedSize);

} // namespace quantscope
