#pragma once

#include "engine/tensor/tensor.h"

#include <map>
#include <set>
#include <string>

namespace quantscope {

/// Returns the names of a checkpoint's matrices that belong to transformers' Conv1D, as in GPT-2.
/// Those are stored as [inputs, outputs]. `shapes` has every tensor of the checkpoint.
[[nodiscard]] std::set<std::string> conv1dWeightsAmong(const std::map<std::string, Shape>& shapes);

} // namespace quantscope
