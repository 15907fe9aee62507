#pragma once

#include "engine/base/csv.h"

#include <map>

namespace quantscope {

/// The cells of a file of texts, labels or class names, before it is decided which of them to use.
struct DataTable {
    /// What a key of JSON Lines holds, if it is an array. The later kinds win over the earlier.
    enum class List {
        Opaque,  ///< It holds no text. Its cell is empty.
        Unknown, ///< It holds words under keys that are not known. Its cell is the first of them.
        Texts,   ///< Its cell joins them.
        Chat,    ///< Its cell has the text of each turn on a new line.
    };

    std::vector<std::string> headings; ///< A delimited file may have none.
    std::size_t headingLine = 0;       ///< It is 0 if no line was read as the headings.
    std::vector<CsvRow> rows;
    std::map<std::size_t, List> lists; ///< By column.
    bool isJson = false;

    /// Throws if a row has more cells than the headings, or else than the first row.
    void refuseWideRows() const;
};

[[nodiscard]] inline const std::string& cellOf(const std::vector<std::string>& cells,
                                               std::size_t column)
{
    static const std::string blank;
    return column < cells.size() ? cells[column] : blank;
}

/// Says whether the cell is a number, which may have a decimal comma.
[[nodiscard]] bool spellsNumber(const std::string& cell);

/// What differs between the kinds of table.
struct TableKind {
    /// The first is that of a table with one column. A space counts only if no other parts the
    /// rows.
    std::string_view separators;
    bool (*areKnownHeadings)(const std::vector<std::string>& cells) = nullptr;
    bool (*isValue)(const std::string& cell) = spellsNumber; ///< No heading looks like that.
    bool hasComments = false;                                ///< They start with '#'.
    std::size_t mostColumns = SIZE_MAX;
};

/// Finds the headings among the first rows, and drops the title above them and their repeats.
[[nodiscard]] DataTable tableOfRows(std::vector<CsvRow> rows, const TableKind& kind);

/// Reads what `readTextFile()` returns. The separator is the one that Excel's `sep=` line names,
/// else the one that shows known headings, else the one that parts the most rows.
[[nodiscard]] DataTable readDelimited(std::string_view text, const TableKind& kind);

/// Makes a column of each key. That of a nested object is named as in `translation.en`.
[[nodiscard]] DataTable readJsonLines(std::string_view text);

} // namespace quantscope
