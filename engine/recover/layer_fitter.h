#pragma once

#include "engine/recover/input_rows.h"
#include "engine/recover/layer_fitting.h"

namespace quantscope {

/// Tries the steps in turn on the layer at that place, and keeps each that lowers its error.
[[nodiscard]] LayerFit fitLayer(const FittingInput& input, std::size_t layer, InputSample sample);

/// With `reason` as the note for each of the steps.
[[nodiscard]] LayerFit leftAlone(const Layer& layer, RecoverySteps steps,
                                 const std::string& reason);

} // namespace quantscope
