#pragma once

#include "engine/data/text/data_table.h"

#include <optional>

namespace quantscope {

// These rules say which column holds the classes, in a file of labels and in one of texts.

/// No more columns than these are searched for classes, ids or names of files.
constexpr std::size_t mostTableColumns = 64;

/// Returns the whole number from 0 on that `text` spells, also as 3.0, 3,0 or 3.000e+00.
[[nodiscard]] std::optional<std::int64_t> classNumberIn(std::string text);

/// Returns 0 for a heading such as label_id, 1 for Class ID or category_name, and 2 for y. The
/// lowest rank is the surest to mean the labels. Other headings have none.
[[nodiscard]] std::optional<int> rankOfClassHeading(std::string_view heading);
[[nodiscard]] bool isClassHeading(std::string_view heading);

/// Says whether at least half of the column's cells do.
[[nodiscard]] bool mostly(const DataTable& table, std::size_t column,
                          bool (*holds)(const std::string&));

/// Counts the different pairs of cells in two columns, or the different cells if both are one.
[[nodiscard]] std::size_t varietyOf(const DataTable& table, std::size_t column, std::size_t other);

/// Returns the one of `columns` that holds the classes. Of names and their numbers, the numbers are
/// meant. Throws if they tell different things.
[[nodiscard]] std::size_t classColumnAmong(const DataTable& table,
                                           const std::vector<std::size_t>& columns);

/// The same for the columns whose headings have the lowest rank; unset if none has a rank.
[[nodiscard]] std::optional<std::size_t> headedClassColumn(const DataTable& table);

/// Throws unless the column has a class number in every row, or a name in every row.
void requireClasses(const DataTable& table, std::size_t column);

} // namespace quantscope
