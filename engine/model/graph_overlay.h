#pragma once

#include "engine/model/graph.h"

#include <unordered_set>

namespace quantscope {

/// Makes `graph` compute `other` too, whenever the input `condition` holds. Both are sorted, and
/// share no names but those of inputs. A node that both have stays once, and an If chooses each
/// value that differs. Outputs pair up by their places, and `other` leaves one out by an empty
/// name.
///
/// The result can be run as it is only while the condition does not hold: `inlineBranches()` and
/// dropping the dead nodes give `other` back. It returns the names of the shared nodes.
std::unordered_set<std::string> overlayGraph(Graph& graph, const Graph& other,
                                             const std::string& condition);

} // namespace quantscope
