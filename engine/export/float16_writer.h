#pragma once

#include "engine/export/graph_builder.h"
#include "engine/export/origin_map.h"

namespace quantscope {

/// Gives the nodes of a written graph the float types of their origins, with casts where the type
/// changes. The inputs and outputs of every graph keep their types. Each converted constant passes
/// through `keep`.
void writeFloatTypes(GraphFile& file, const FloatTypes& planned, OriginMap& origins,
                     const TensorSink& keep);

} // namespace quantscope
