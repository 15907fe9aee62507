#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace quantscope {

struct LabelRow {
    std::vector<std::string> keys; ///< The row's other cells, such as a file's name.
    std::int64_t label = 0;
};

/// Reads class numbers from UTF-8 text as spreadsheets and scripts save it: a row per sample, with
/// cells parted by commas, semicolons, tabs or spaces. The class is in the column headed `label`,
/// `class` or `target`, and otherwise in the last. Throws, naming the line, on anything else.
[[nodiscard]] std::vector<LabelRow> parseLabelTable(std::string_view text);

} // namespace quantscope
