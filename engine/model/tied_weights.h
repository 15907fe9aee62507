#pragma once

#include "engine/model/layer.h"

namespace quantscope {

/// Language models often use their embedding table, transposed, as the output layer's weight, and
/// normalizing folds that Transpose. This finds such weights by their values, and gives for each
/// one's name the name of its table.
[[nodiscard]] std::map<std::string, std::string> findTiedWeights(const std::vector<Layer>& layers);

} // namespace quantscope
