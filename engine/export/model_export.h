#pragma once

#include "engine/export/graph_builder.h"
#include "engine/export/origin_map.h"
#include "engine/plan/plan.h"

namespace quantscope {

enum class BuildFor {
    Target,
    Emulation, ///< With float operators of the same values where ONNX Runtime has no kernel.
};

struct QuantizedModel {
    GraphFile file;
    OriginMap origins;
};

/// The model as `plan` quantizes it, in the plan's form, at the lowest opset that suffices. Throws
/// if a weight that is to be quantized holds NaN or infinity. Each new tensor passes through `keep`
/// as soon as it is made.
[[nodiscard]] QuantizedModel buildQuantizedModel(const Model& model, const Plan& plan,
                                                 BuildFor purpose, const Backend& backend,
                                                 const Job& job = {}, const TensorSink& keep = {});

} // namespace quantscope
