#pragma once

#include <map>
#include <string>

namespace quantscope {

/// For each node of an export, the node of the float model that it was written for. Both are known
/// by their first output, which is unique across subgraphs.
using OriginMap = std::map<std::string, std::string>;

} // namespace quantscope
