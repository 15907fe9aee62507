#pragma once

// What a plan needs to know of all the values of a model, and not only of the layers'.

#include "engine/workspace/workspace.h"

namespace quantscope {

/// Runs the model on its calibration data, or else on made-up inputs if it can, and finds the nodes
/// that float16 would endanger.
[[nodiscard]] FloatTypes safeFloatTypes(const Workspace& workspace, const Job& job);

/// Runs the model on its calibration data. Throws without any.
[[nodiscard]] GraphFacts factsForIntegers(const Workspace& workspace, const Job& job);

/// The shapes that the destination gives, also to the inputs that go with those. For a target that
/// needs all fixed, the others are the largest in the data.
[[nodiscard]] InputShapes shapesFor(const Workspace& workspace, const Destination& destination,
                                    const Job& job);

} // namespace quantscope
