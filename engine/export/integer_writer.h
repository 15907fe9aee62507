#pragma once

#include "engine/export/graph_builder.h"
#include "engine/export/origin_map.h"

namespace quantscope {

/// Completes a written graph for a plan that has an `integerGraph`: it fuses patterns, folds what
/// the shapes fix, and gives every remaining float value and constant a quantizer. All the
/// activations of a node get the same width, through conversions to 16 bits that lose nothing.
void writeIntegerGraph(GraphFile& file, const Plan& plan, const Backend& backend,
                       OriginMap& origins, const TensorSink& keep);

} // namespace quantscope
