#include "engine/data/label_table.h"

#include "engine/base/csv.h"
#include "engine/base/error.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace quantscope {
namespace {

using Row = CsvRow;

/// Without the rows that are comments.
std::vector<Row> rowsOf(std::string_view text, char separator)
{
    std::vector<Row> rows = readCsv(text, separator);
    std::erase_if(rows, [](const Row& row) { return row.cells.front().starts_with('#'); });
    return rows;
}

/// The first separator that parts most of the rows.
std::vector<Row> rowsOf(std::string_view text)
{
    for (const char separator : {'\t', ';', ',', ' '}) {
        std::vector<Row> rows = rowsOf(text, separator);
        if (2 * std::ranges::count_if(rows, [](const Row& row) { return row.cells.size() > 1; })
            > std::ssize(rows))
            return rows;
    }
    return rowsOf(text, text.find(';') == std::string_view::npos ? ',' : ';');
}

/// NumPy's savetxt writes 3 as 3.000000000000000000e+00.
std::optional<std::int64_t> classIn(std::string cell)
{
    std::ranges::replace(cell, ',', '.');
    const double value = parseReal(cell).value_or(-1);
    if (value >= 0 && value < 0x1p53 && value == std::floor(value))
        return static_cast<std::int64_t>(value);
    return std::nullopt;
}

bool isClassHeading(const std::string& cell)
{
    std::string word = lowerCase(cell);
    for (const std::string_view ending : {"id", "idx", "index", "s", "_", " "}) {
        if (word.ends_with(ending) && word != "class")
            word.erase(word.size() - ending.size());
    }
    constexpr std::array headings{"label", "class", "target", "category", "y"};
    return std::ranges::find(headings, word) != headings.end();
}

/// Of a heading that names no known column. The first column may number the samples.
void requireOneClassColumn(const Row& heading, const Row& first)
{
    std::vector<std::string> candidates;
    for (std::size_t i = 1; i < std::min(heading.cells.size(), first.cells.size()); ++i) {
        if (classIn(first.cells[i]))
            candidates.push_back(inQuotes(heading.cells[i]));
    }
    if (candidates.size() > 1)
        throw badInput("any of the columns ", listOf(candidates),
                       " could hold the classes. Head the right one 'label'.");
}

/// Its first cell is empty where pandas has written its index, and the others may be numbers then.
bool isHeading(const Row& row)
{
    return !parseReal(row.cells.back()) || row.cells.front().empty();
}

/// Of a column of names and one of numbers, the numbers are meant. `next` may be null.
std::optional<std::size_t> classColumn(const Row& heading, const Row* next)
{
    std::optional<std::size_t> column;
    for (std::size_t i = heading.cells.size(); i-- > 0;) {
        if (isClassHeading(heading.cells[i])
            && (!column || (next != nullptr && i < next->cells.size() && classIn(next->cells[i]))))
            column = i;
    }
    return column;
}

} // namespace

std::vector<LabelRow> parseLabelTable(std::string_view text)
{
    if (text.find('\0') != std::string_view::npos)
        throw badInput("it is not UTF-8 text. Save it as CSV UTF-8, or as a .npy file.");
    if (text.starts_with("\xef\xbb\xbf"))
        text.remove_prefix(3);
    const std::vector<Row> rows = rowsOf(text);

    // Whatever stands above the heading is a title. Without a known one, one row may be a heading.
    auto first = std::ranges::find_if(
        rows, [](const Row& row) { return std::ranges::any_of(row.cells, isClassHeading); });
    std::optional<std::size_t> column;
    if (first != rows.end()) {
        const Row& heading = *first++;
        column = classColumn(heading, first != rows.end() ? &*first : nullptr);
    } else {
        first = rows.begin() + (!rows.empty() && isHeading(rows.front()) ? 1 : 0);
        if (first != rows.begin() && first != rows.end())
            requireOneClassColumn(rows.front(), *first);
    }

    std::vector<LabelRow> labels;
    for (const Row& row : std::span(first, rows.end())) {
        const std::size_t at = column.value_or(first->cells.size() - 1);
        const std::string cell = at < row.cells.size() ? row.cells[at] : "";
        const std::optional<std::int64_t> label = classIn(cell);
        if (!label)
            throw badInput("line ", row.line, " has ",
                           cell.empty() ? "nothing" : inQuotes(cell.substr(0, 60)),
                           " where a class number, from 0 on, should be.");
        labels.push_back({row.cells, *label});
        labels.back().keys.erase(labels.back().keys.begin() + static_cast<std::ptrdiff_t>(at));
    }
    if (labels.empty())
        throw badInput("it holds no labels.");
    return labels;
}

} // namespace quantscope
