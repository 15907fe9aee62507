#pragma once

#include "engine/model/model.h"

namespace quantscope {

/// Adds a Cast to each input and output of `candidate` whose float type is not the model's, as in a
/// file that takes and gives float16. Returns sentences that say so, or nothing if it added none.
[[nodiscard]] std::string matchFloatTypes(const Model& model, GraphFile& candidate);

} // namespace quantscope
