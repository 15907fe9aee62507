#pragma once

#include "engine/model/graph.h"

#include <unordered_map>

namespace quantscope {

/// A node that raising the opset has made.
struct ConvertedNode {
    std::string origin;      ///< The first output of the source node that it stands for.
    bool isSuccessor = true; ///< False if it only reshapes or prepares values for that node's work.
};

/// By first output. A node that has kept its operator and its result is not among them.
using ConvertedNodes = std::unordered_map<std::string, ConvertedNode>;

[[nodiscard]] ConvertedNodes findConvertedNodes(const Graph& source, const Graph& converted);

} // namespace quantscope
