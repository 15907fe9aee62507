#pragma once

#include "engine/plan/layer_plan.h"

namespace quantscope {

/// Decides in which form a layer is written, and with what arithmetic, once its quantizers are
/// chosen. A layer that does not fit the destination's form gets another, with a note.
void planLayerForm(const Model& model, const Layer& layer, const Destination& destination,
                   LayerPlan& plan);

} // namespace quantscope
