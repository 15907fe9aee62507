#pragma once

#include "engine/model/graph.h"

namespace quantscope {

/// Renames the values of subgraphs whose names another graph of the model has too.
void makeValueNamesUnique(Graph& graph);

/// Makes initializers of Constant nodes and of the constant expressions that layers read, at any
/// depth. Those of subgraphs that could be weights move to the main graph, which every subgraph
/// sees. Nodes must be in running order, and names unique.
void foldConstants(Graph& graph);

} // namespace quantscope
