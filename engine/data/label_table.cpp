#include "engine/data/label_table.h"

#include "engine/base/error.h"
#include "engine/data/folder_listing.h"

#include <algorithm>
#include <span>

namespace quantscope {
namespace {

constexpr TableKind labelTables{
    .separators = "\t;, ",
    .areKnownHeadings =
        [](const auto& cells) { return std::ranges::any_of(cells, isClassHeading); },
    .isValue = [](const std::string& cell) { return spellsNumber(cell) || namesSampleFile(cell); },
    .hasComments = true};

/// All the labels may stand in one line.
void turnLineIntoColumn(DataTable& table)
{
    const CsvRow line = table.rows.front();
    if (table.rows.size() > 1 || !table.headings.empty() || line.cells.size() < 3
        || (std::ranges::any_of(line.cells, labelTables.isValue)
            && !std::ranges::all_of(line.cells, spellsNumber)))
        return;
    table.rows.clear();
    for (const std::string& cell : line.cells)
        table.rows.push_back({.line = line.line, .cells = {cell}});
}

/// pandas writes one-hot rows as True and False.
std::optional<std::int64_t> bitIn(const std::string& cell)
{
    const std::string word = lowerCase(cell);
    return word == "true" || word == "false" ? std::int64_t{word == "true"} : classNumberIn(cell);
}

/// Returns the first of the zeros and ones that end the row.
std::size_t bitsStartOf(const CsvRow& row)
{
    std::size_t start = row.cells.size();
    while (start > 0 && bitIn(row.cells[start - 1]).value_or(2) < 2)
        --start;
    return start;
}

/// Replaces the columns that end the rows by the place of their 1, if each row has a single one
/// among zeros there. Throws if only most rows have.
bool collapseOneHot(LabelTable& table)
{
    std::vector<CsvRow>& rows = table.rows;
    const std::size_t width = rows[rows.size() / 2].cells.size();
    const auto isOneHot = [width](const CsvRow& row, std::size_t start, std::size_t least) {
        return row.cells.size() == width && start + least <= width
            && std::ranges::count(std::span(row.cells).subspan(start), 1, bitIn) == 1;
    };
    const std::size_t start = bitsStartOf(*std::ranges::max_element(rows, {}, bitsStartOf));
    if (!std::ranges::all_of(rows, [&](const CsvRow& row) { return isOneHot(row, start, 2); })) {
        // Two cells by themselves may as well be an id and a class.
        const auto fits = [&](const CsvRow& row) { return isOneHot(row, bitsStartOf(row), 3); };
        const auto odd = std::ranges::find_if_not(rows, fits);
        if (odd != rows.end() && 10 * std::ranges::count_if(rows, fits) >= 9 * std::ssize(rows))
            throw badInput("line ", odd->line,
                           " is not a single 1 among zeros, as the other lines are.");
        return false;
    }
    // R writes no heading above the rows' names, and a title has too few cells to be the headings.
    const std::size_t headed = std::min(table.headings.size(), width);
    for (std::size_t i = start; i < width; ++i) {
        const std::string& heading =
            cellOf(table.headings, headed + start < width ? SIZE_MAX : i + headed - width);
        table.oneHotColumns.push_back(heading.empty() ? concat(i - start) : heading);
    }
    for (CsvRow& row : rows) {
        const auto bits = std::span(row.cells).subspan(start);
        bits.front() = std::to_string(std::ranges::find(bits, 1, bitIn) - bits.begin());
        row.cells.resize(start + 1);
    }
    table.classColumn = start;
    return true;
}

/// Says whether the cell is a number such as a confidence.
bool spellsFraction(const std::string& cell)
{
    return spellsNumber(cell) && !cell.starts_with('-') && !classNumberIn(cell);
}

/// Sets aside files and ids in the first column. If other columns remain, so it does with fractions
/// and with a word that every row has.
std::size_t unheadedClassColumn(const DataTable& table)
{
    const std::size_t width = table.rows.front().cells.size();
    if (width > mostTableColumns)
        throw badInput("its rows have ", width,
                       " cells, but are not one-hot. Head the column of classes 'label'.");
    const bool startsWithIds = width > 1 && varietyOf(table, 0, 0) == table.rows.size()
        && !mostly(table, width - 1, namesSampleFile);
    std::vector<std::size_t> columns;
    for (std::size_t i = startsWithIds ? 1 : 0; i < width; ++i) {
        const auto isFilled = [i](const CsvRow& row) { return !cellOf(row.cells, i).empty(); };
        if (!mostly(table, i, namesSampleFile) && std::ranges::any_of(table.rows, isFilled))
            columns.push_back(i);
    }
    if (columns.empty())
        throw badInput("it names files, but no classes.");
    const auto holdsFractions = [&](std::size_t i) { return mostly(table, i, spellsFraction); };
    if (!std::ranges::all_of(columns, holdsFractions))
        std::erase_if(columns, holdsFractions);
    const auto holdsWords = [&](std::size_t i) { return !mostly(table, i, spellsNumber); };
    if (!std::ranges::all_of(columns, holdsWords))
        std::erase_if(columns,
                      [&](std::size_t i) { return holdsWords(i) && varietyOf(table, i, i) == 1; });
    return classColumnAmong(table, columns);
}

} // namespace

bool namesSampleFile(const std::string& cell)
{
    return cell.find('.') != std::string::npos
        && (isNamedAsPicture(cell) || isNamedAsRecording(cell)
            || hasExtension(cell, {".npy", ".npz"}));
}

LabelTable parseLabelTable(std::string_view text)
{
    std::optional<std::vector<CsvRow>> json = labelRowsIfJson(trimmed(text));
    LabelTable table{json ? tableOfRows(*std::move(json), labelTables)
                          : readDelimited(text, labelTables)};
    if (table.rows.empty())
        throw badInput("it holds no labels.");
    turnLineIntoColumn(table);
    const std::optional<std::size_t> headed = headedClassColumn(table);
    // Among one-hot columns, "y" is the name of a class.
    if ((!headed || rankOfClassHeading(table.headings[*headed]) == 2) && collapseOneHot(table))
        return table;
    if (headed)
        table.refuseWideRows();
    table.classColumn = headed ? *headed : unheadedClassColumn(table);
    requireClasses(table, table.classColumn);
    return table;
}

} // namespace quantscope
