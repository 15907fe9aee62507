#pragma once

#include "engine/export/layer_operands.h"
#include "engine/plan/plan.h"

namespace quantscope {

/// How the writer spells a layer in one form. A form that keeps the layer's operator has the first
/// function, and any other has the second.
struct Lowering {
    /// Stores a weight's codes, and returns the value that holds it as floats again.
    std::string (*restoreWeight)(const LayerToWrite&, const LayerWeight&,
                                 const std::vector<QuantizedTensor>& stages,
                                 const EdgePlan&) = nullptr;

    /// Appends the nodes that replace the layer's own. `result` is null where that stays float.
    void (*writeLayer)(LayerToWrite&, const std::vector<QuantizedTensor>& weights,
                       const ActivationParams* result) = nullptr;
};

[[nodiscard]] const Lowering& loweringOf(Form form);

} // namespace quantscope
