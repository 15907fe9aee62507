#pragma once

// Released functions about plans that the engine itself has no more use for.

#include "engine/plan/plan.h"

namespace quantscope {

/// The results that the target quantizes besides the layers' inputs, as in `Plan::coded`.
[[nodiscard]] CodedValues placeOutputQuantizers(const Model& model,
                                                const std::vector<LayerPlan>& layers,
                                                const Calibration& calibration,
                                                const Backend& backend,
                                                Target target = Target::Ort);

/// For the default target and form.
[[nodiscard]] Plan makePlan(const Model& model, const std::vector<LayerSchemes>& schemes,
                            TargetCpu cpu, const Calibration* calibration, const Backend& backend,
                            const Job& job = {});

} // namespace quantscope
