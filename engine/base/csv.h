#pragma once

#include <string>
#include <vector>

namespace quantscope {

/// One line, as RFC 4180 has it. Text that a spreadsheet would take for a formula gets an
/// apostrophe before it.
[[nodiscard]] std::string csvLine(const std::vector<std::string>& cells);

} // namespace quantscope
