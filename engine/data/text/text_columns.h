#pragma once

#include "engine/data/text/data_table.h"

#include <optional>

namespace quantscope {

/// The columns that make a sample.
struct TextLayout {
    std::vector<std::size_t> columns;
    bool isPair = false; ///< If not, their texts are joined, each on a new line.
};

/// Returns the ways to read the rows, the best first. Only lines of JSON, which need not be alike,
/// can have several. Throws where it is in doubt which column is the text.
[[nodiscard]] std::vector<TextLayout> layoutsOf(const DataTable& table);

/// Returns the column that is headed as labels or, of two columns without headings, the one that is
/// not the text. Throws if several could be meant.
[[nodiscard]] std::optional<std::size_t> labelColumnOf(const DataTable& table,
                                                       const TextLayout& layout);

/// Says whether a cell of the column is neither blank, nor a number, nor an id.
[[nodiscard]] bool holdsWords(const DataTable& table, const CsvRow& row, std::size_t column);

/// Says whether the cells name a text, a pair, a chat, a label or an id.
[[nodiscard]] bool areKnownHeadings(const std::vector<std::string>& cells);

[[nodiscard]] bool namesChat(std::string_view heading);

/// Both go by a key inside a turn of a chat.
[[nodiscard]] bool namesSpeaker(std::string_view key);
[[nodiscard]] bool namesTurnText(std::string_view key);

} // namespace quantscope
