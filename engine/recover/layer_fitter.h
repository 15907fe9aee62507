#pragma once

#include "engine/recover/input_rows.h"
#include "engine/recover/layer_fitting.h"

namespace quantscope {

/// The notes for a layer that none of the steps can serve; nothing if one can.
[[nodiscard]] std::optional<LayerFit> refusalToFit(const FittingInput& input, std::size_t layer);

/// Runs the steps on the layer at that place, and keeps each one that helps on the held-out rows.
/// Also gives the values that the layer's codes then stand for.
[[nodiscard]] std::pair<LayerFit, Tensor> fitLayer(const FittingInput& input, std::size_t layer,
                                                   InputSample sample);

} // namespace quantscope
