#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace quantscope {

/// A model's class names in the order of its classes, from text with line feeds. It has one name a
/// line, perhaps with the class's number, or is JSON; see docs/data.md.
[[nodiscard]] std::vector<std::string> parseClassList(std::string_view text);

/// Returns the names in a list, or in an object that maps numbers to names or names to numbers.
/// They start with the class `first`, and end where a number or its name is missing or given twice.
[[nodiscard]] std::vector<std::string> classNamesOfJson(const nlohmann::json& json,
                                                        std::int64_t first);

} // namespace quantscope
