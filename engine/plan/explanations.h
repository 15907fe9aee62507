#pragma once

#include "engine/plan/plan.h"

namespace quantscope {

/// In a few sentences, what the plan does to the layer at `index`, and why.
[[nodiscard]] std::vector<std::string> explainLayer(const Model& model, const Plan& plan,
                                                    std::size_t index);

/// What the user should know of the plan as a whole before relying on its export.
[[nodiscard]] std::vector<std::string> warningsAbout(const Model& model, const Plan& plan);

} // namespace quantscope
