#pragma once

// Each target has a folder here, whose profile.cpp defines one of these functions.

#include "engine/plan/target_profile.h"

namespace quantscope {

[[nodiscard]] TargetProfile ortProfile();
[[nodiscard]] TargetProfile tensorRtProfile();
[[nodiscard]] TargetProfile onnxProfile();
[[nodiscard]] TargetProfile qnnProfile();
[[nodiscard]] TargetProfile ggufProfile();

} // namespace quantscope
