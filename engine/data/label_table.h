#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace quantscope {

/// No more columns than these are searched for classes, ids or names of files.
constexpr std::size_t mostTableColumns = 64;

struct LabelRow {
    std::vector<std::string> keys;  ///< The row's other cells, such as a file's name.
    std::string label;              ///< A class number in every row, or a name in every row.
    std::optional<std::int64_t> id; ///< From a column that numbers the samples.
};

struct LabelTable {
    std::vector<LabelRow> rows; ///< At least one.
    /// Of one-hot rows, whose labels are places in this list: the columns' headings or numbers.
    std::vector<std::string> oneHotColumns;
    /// Whether the first row could be an unknown heading as well as a class name.
    bool mayStartWithHeading = false;
    std::size_t headingLine = 0;         ///< 0 if no line was read as the heading.
    std::optional<std::size_t> idColumn; ///< The place of the ids among the rows' keys.
};

/// Reads labels from UTF-8 text as spreadsheets and scripts save them; see docs/data.md. Throws,
/// naming the line or the columns, where it is in doubt what the classes are.
[[nodiscard]] LabelTable parseLabelTable(std::string_view text);

} // namespace quantscope
