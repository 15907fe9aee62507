#pragma once

#include "engine/plan/target_profile.h"

namespace quantscope {

/// Gives each layer, and each node that joins an integer region, its expected kernel and a reason.
void explainNodes(const Model& model, Plan& plan);

/// In a few sentences, what the plan does to the layer at `index`, and why.
[[nodiscard]] std::vector<std::string> explainLayer(const Model& model, const Plan& plan,
                                                    std::size_t index);

/// Adds what the user should know of the plan as a whole before relying on its export.
void addWarnings(const PassInput& input, Plan& plan);

/// Adds the warning "`before`3 layers`after`", unless `applies` holds for no layer's place.
void warnOfLayers(Plan& plan, const char* before, const char* after,
                  const std::function<bool(std::size_t)>& applies);

} // namespace quantscope
