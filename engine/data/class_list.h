#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace quantscope {

/// A model's class names in the order of its classes, from text with line feeds. It has one name a
/// line, perhaps with the class's number, or is JSON; see docs/data.md.
[[nodiscard]] std::vector<std::string> parseClassList(std::string_view text);

} // namespace quantscope
