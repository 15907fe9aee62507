#pragma once

#include "engine/base/csv.h"

#include <map>

namespace quantscope {

/// The cells of a file of texts, before it is decided which of them to use.
struct TextTable {
    /// What a key of JSON Lines holds, if it is an array. The later kinds win over the earlier.
    enum class List {
        Opaque,  ///< It holds no text. Its cell is empty.
        Unknown, ///< It holds words under keys that are not known. Its cell is the first of them.
        Texts,   ///< Its cell joins them.
        Chat,    ///< Its cell has the text of each turn on a new line.
    };

    std::vector<std::string> headings; ///< A delimited file may have none.
    std::vector<CsvRow> rows;
    std::map<std::size_t, List> lists; ///< By column.
    bool isJson = false;

    [[nodiscard]] static const std::string& cellOf(const CsvRow& row, std::size_t column)
    {
        static const std::string blank;
        return column < row.cells.size() ? row.cells[column] : blank;
    }
};

/// Makes a column of each key. That of a nested object is named as in `translation.en`.
[[nodiscard]] TextTable readJsonLines(std::string_view text);

/// Finds the separator and the headings. `isTabbed` is what the file's name says.
[[nodiscard]] TextTable readDelimited(std::string_view text, bool isTabbed);

} // namespace quantscope
