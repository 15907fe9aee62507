#pragma once

#include "engine/data/preprocessing.h"

#include <nlohmann/json_fwd.hpp>

namespace quantscope {

/// Returns the keys that hold the picture settings in a project's `data`. See project.h.
[[nodiscard]] nlohmann::ordered_json preprocessingToJson(const Preprocessing& settings);

/// Reads those keys. Any that an older project lacks get the meaning that it had.
[[nodiscard]] Preprocessing preprocessingFrom(const nlohmann::ordered_json& data);

} // namespace quantscope
