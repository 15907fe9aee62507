#pragma once

#include "engine/model/graph.h"

namespace quantscope {

/// Rewrites a graph, without changing its results, into the one form that the engine works on:
/// nodes in running order and uniquely named, every constant an initializer and none an input, and
/// weights read directly by their layers, from the main graph. Throws on a cycle or a value that
/// nothing defines.
void normalize(GraphFile& file);

} // namespace quantscope
