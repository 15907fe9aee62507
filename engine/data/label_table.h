#pragma once

#include "engine/base/input_file.h"
#include "engine/data/text/class_column.h"

namespace quantscope {

/// A file of labels, which has at least one row.
struct LabelTable : DataTable {
    /// It has a class number in every row, or a name in every row.
    std::size_t classColumn = 0;
    /// The headings or numbers of one-hot columns. The class column then holds places in this list.
    std::vector<std::string> oneHotColumns;

    [[nodiscard]] const std::string& labelAt(std::size_t row) const
    {
        return rows[row].cells[classColumn];
    }
};

/// Reads labels as spreadsheets and scripts save them; see docs/data.md. Throws, naming the line or
/// the columns, where it is in doubt what the classes are.
[[nodiscard]] LabelTable parseLabelTable(std::string_view text);

/// Returns the labels as rows, of which the first holds the keys of any objects. It is unset unless
/// the text is JSON, or lines of it.
[[nodiscard]] std::optional<std::vector<CsvRow>> labelRowsIfJson(std::string_view text);

/// Says whether the cell ends as the name of a picture or an array file does.
[[nodiscard]] bool namesSampleFile(const std::string& cell);

struct MatchedRows {
    std::vector<std::size_t> places; ///< The row of each sample.
    bool areReorderedByIds = false;
};

/// Matches rows to samples by name where they name `files`, else by ids that number the samples,
/// else by position. There are no `files` if the samples are not in a folder. A first row that
/// turns out to be a heading is removed. Throws, naming `path`, unless each sample gets one label.
[[nodiscard]] MatchedRows matchRows(LabelTable& table, const Path& path, std::size_t samples,
                                    const std::vector<Path>& files);

} // namespace quantscope
