#pragma once

#include "engine/model/model.h"
#include "engine/plan/plan.h"

namespace quantscope {

/// Of a model's weights as they are in float. A weight that several layers read counts once.
struct WeightShare {
    std::uint64_t totalBytes = 0; ///< The layers' weights, and the other sizeable float constants.
    std::uint64_t quantizedBytes = 0; ///< Those of which the export keeps no float copy.

    /// "36%". It reads 0% or 100% only where that is exact.
    [[nodiscard]] std::string percent() const;
};

[[nodiscard]] WeightShare weightShareOf(const Model& model, const Plan& plan);

} // namespace quantscope
