#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace quantscope {

/// One line, as RFC 4180 has it. Text that a spreadsheet would take for a formula gets an
/// apostrophe before it.
[[nodiscard]] std::string csvLine(const std::vector<std::string>& cells);

struct CsvRow {
    std::size_t line = 1; ///< Where it starts.
    std::vector<std::string> cells{{}};
};

/// Quotes work as in RFC 4180, but only those around a whole cell; others are part of its text.
/// So are two stray quotes, between which the lines are whole rows like the others. Cells are
/// trimmed, empty ones at the end of a row are dropped, and so are rows with no cell. Lines end
/// with a line feed.
///
/// Throws if a row has more than `mostCells`, or if nothing tells whether two quotes are stray.
[[nodiscard]] std::vector<CsvRow> readCsv(std::string_view text, char separator,
                                          std::size_t mostCells = SIZE_MAX);

} // namespace quantscope
