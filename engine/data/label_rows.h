#pragma once

#include "engine/base/csv.h"

namespace quantscope {

/// The cells of a file of labels, without comments and blank rows. It is JSON, JSON Lines, or text
/// whose cells are parted by commas, semicolons, tabs, spaces, or what Excel's `sep=` line names.
/// The keys of JSON objects become a row of headings.
[[nodiscard]] std::vector<CsvRow> labelRowsOf(std::string_view text);

/// Whether the cell ends as the name of a picture or an array file does.
[[nodiscard]] bool namesSampleFile(const std::string& cell);

/// Such as label, Class ID or category_name.
[[nodiscard]] bool isClassHeading(const std::string& cell);

/// Of such headings, the one with the lowest rank is the surest to mean the labels.
[[nodiscard]] int rankOfClassHeading(const std::string& heading);

} // namespace quantscope
