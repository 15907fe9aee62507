#pragma once

#include "engine/plan/layer_plan.h"

namespace quantscope {

/// By name: the values that are quantized where they are made, so that every reader gets them
/// rounded. All the values of one Outlet share their parameters, which have all of their format's
/// codes.
using CodedValues = std::map<std::string, ActivationParams>;

/// Decides which results are quantized besides the layers' inputs.
///
/// ONNX Runtime runs a Conv, an Add or an average pool on integers only if its result is quantized
/// too. That costs accuracy, so it is done only where the value flows on into another quantized
/// layer; never for a graph output, nor where a layer that was left in float, or an operator
/// such as Log or Exp, would read it. QLinearConv and QLinearMatMul have no float result, so theirs
/// is always quantized.
[[nodiscard]] CodedValues placeOutputQuantizers(const Model& model,
                                                const std::vector<LayerPlan>& layers,
                                                const Calibration& calibration,
                                                const Backend& backend,
                                                Target target = Target::Ort);

} // namespace quantscope
