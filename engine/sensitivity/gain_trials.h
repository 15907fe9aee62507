#pragma once

#include "engine/sensitivity/seeds.h"

#include <set>

namespace quantscope {

/// Measures the gains of tensors that no gradient reaches, in place of any that `sensitivity` has.
/// Each is rounded to 8 bits by itself, and the model is run again on `feeds`. That tells one gain
/// for all its elements.
void measureByTrials(const TapedModel& subject, const TaskSpec& task,
                     const std::set<std::string>& tensors, const std::vector<Feed>& feeds,
                     Sensitivity& sensitivity, const Job& job);

} // namespace quantscope
