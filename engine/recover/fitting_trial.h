#pragma once

#include "engine/measure/evaluator.h"
#include "engine/recover/layer_fitting.h"

namespace quantscope {

/// `fitInTurn()`, tried on the whole model with the samples that it has held out. A layer's own
/// result can gain while the outputs lose. Then `bias` first keeps to the weights' own error, next
/// it is dropped, and last every step is, and the notes say so.
[[nodiscard]] LayerFits fitByTrial(const FittingInput& input, const Calibration* calibration,
                                   const Evaluator& evaluator);

/// One for each of so many layers.
[[nodiscard]] Overrides overridesOf(const LayerFits& fits, std::size_t layers);

} // namespace quantscope
