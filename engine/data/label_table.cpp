#include "engine/data/label_table.h"

#include "engine/base/error.h"
#include "engine/data/class_numbers.h"
#include "engine/data/label_rows.h"

#include <algorithm>
#include <set>
#include <span>

namespace quantscope {
namespace {

using CsvRows = std::span<const CsvRow>;

const std::string& cellAt(const CsvRow& row, std::size_t column)
{
    static const std::string blank;
    return column < row.cells.size() ? row.cells[column] : blank;
}

/// Also one with a decimal comma.
bool spellsNumber(std::string cell)
{
    std::ranges::replace(cell, ',', '.');
    return parseReal(cell).has_value();
}

/// Whether at least half of the column's cells do.
bool mostly(CsvRows rows, std::size_t column, const std::function<bool(const std::string&)>& holds)
{
    return 2
        * std::ranges::count_if(rows, [&](const CsvRow& row) { return holds(cellAt(row, column)); })
        >= std::ssize(rows);
}

/// How many different pairs of cells two columns have, or how many different cells one has.
std::size_t varietyOf(CsvRows rows, std::size_t column, std::size_t other)
{
    std::set<std::pair<std::string_view, std::string_view>> different;
    for (const CsvRow& row : rows)
        different.emplace(cellAt(row, column), cellAt(row, other));
    return different.size();
}

/// Whether each cell of one column goes with just one of the other, as a name does with its number.
bool goTogether(CsvRows rows, std::size_t column, std::size_t other)
{
    const std::size_t pairs = varietyOf(rows, column, other);
    return pairs == varietyOf(rows, column, column) && pairs == varietyOf(rows, other, other);
}

/// Such as a confidence.
bool spellsFraction(const std::string& cell)
{
    return spellsNumber(cell) && !cell.starts_with('-') && !classNumberIn(cell);
}

/// pandas writes one-hot rows as True and False.
std::optional<std::int64_t> bitIn(const std::string& cell)
{
    const std::string word = lowerCase(cell);
    return word == "true" || word == "false" ? std::int64_t{word == "true"} : classNumberIn(cell);
}

/// The number in an id such as 17 or sample_17.
std::optional<std::int64_t> idIn(const CsvRow& row, std::optional<std::size_t> column)
{
    if (!column)
        return std::nullopt;
    const std::string& cell = cellAt(row, *column);
    return classNumberIn(spellsNumber(cell) ? cell
                                            : cell.substr(cell.find_last_not_of("0123456789") + 1));
}

/// Whether the column holds each number from 0 or from 1 on once, and not in order.
bool holdsShuffledIds(CsvRows rows, std::size_t column)
{
    std::vector<std::int64_t> ids;
    for (const CsvRow& row : rows)
        ids.push_back(idIn(row, column).value_or(-1));
    if (std::ranges::is_sorted(ids))
        return false;
    std::ranges::sort(ids);
    return (ids.front() == 0 || ids.front() == 1) && ids.back() - ids.front() + 1 == std::ssize(ids)
        && std::ranges::adjacent_find(ids) == ids.end();
}

/// Whether there are `least` cells or more, and they count up from 0 or from 1.
bool countsUp(std::span<const std::string> cells, std::size_t least)
{
    std::int64_t next = cells.empty() ? 0 : classNumberIn(cells.front()).value_or(0);
    if (cells.size() < least || next > 1)
        return false;
    return std::ranges::all_of(
        cells, [&next](const std::string& cell) { return classNumberIn(cell) == next++; });
}

/// The first of the columns that end the rows and hold a single 1 among zeros in each.
std::optional<std::size_t> oneHotStart(CsvRows rows)
{
    const std::size_t width = rows.front().cells.size();
    std::size_t start = 0;
    for (const CsvRow& row : rows) {
        if (row.cells.size() != width)
            return std::nullopt;
        std::size_t first = width;
        while (first > start && bitIn(row.cells[first - 1]).value_or(2) < 2)
            --first;
        start = first;
    }
    const auto hasOne = [start](const CsvRow& row) {
        return std::ranges::count(std::span(row.cells).subspan(start), 1, bitIn) == 1;
    };
    return start + 2 <= width && std::ranges::all_of(rows, hasOne) ? std::optional(start)
                                                                   : std::nullopt;
}

/// Throws if most rows are one-hot by themselves, which the table as a whole is not.
void refuseBrokenOneHot(CsvRows rows)
{
    const std::size_t width = rows[rows.size() / 2].cells.size();
    const auto isOneHot = [width](const CsvRow& row) {
        return row.cells.size() == width && oneHotStart({&row, 1}).value_or(width) + 3 <= width;
    };
    const auto odd = std::ranges::find_if_not(rows, isOneHot);
    if (odd != rows.end() && 10 * std::ranges::count_if(rows, isOneHot) >= 9 * std::ssize(rows))
        throw badInput("line ", odd->line,
                       " is not a single 1 among zeros, as the other lines are.");
}

class LabelTableReader {
public:
    explicit LabelTableReader(CsvRows rows)
        : m_rows(rows)
    {
        findHeading();
        if (m_rows.empty())
            throw badInput("it holds no labels.");
    }

    [[nodiscard]] LabelTable read() const
    {
        const std::optional<std::size_t> headed = headedColumn();
        if (const std::optional<std::size_t> start = headed ? std::nullopt : oneHotStart(m_rows))
            return readOneHot(*start);
        const std::size_t column = headed ? *headed : onlyPossibleColumn();
        const bool isNumbered = mostly(m_rows, column, spellsNumber);
        LabelTable table{.mayStartWithHeading = !isNumbered && m_heading.cells.empty(),
                         .headingLine = m_heading.line,
                         .idColumn = idColumn(column, column + 1)};
        for (const CsvRow& row : m_rows) {
            const std::string& cell = cellAt(row, column);
            if (isNumbered ? !classNumberIn(cell) : cell.empty())
                throw badInput("line ", row.line, " has ",
                               cell.empty() ? "nothing" : inQuotes(cell.substr(0, 60)), " where a ",
                               isNumbered ? "class number, from 0 on," : "class", " should be.");
            table.rows.push_back({row.cells, cell, idIn(row, table.idColumn)});
            table.rows.back().keys[column].clear();
        }
        return table;
    }

private:
    /// Whatever stands above the heading is a title.
    void findHeading()
    {
        constexpr std::size_t mostTitleRows = 10;
        for (std::size_t i = 0; i < std::min(m_rows.size(), mostTitleRows); ++i) {
            if (isKnownHeading(i) || (i + 1 < m_rows.size() && isUnknownHeading(i))) {
                m_heading = m_rows[i];
                m_rows = m_rows.subspan(i + 1);
                return;
            }
        }
    }

    /// A class that is called "y" or "target" occurs again, or beside a file or a number.
    [[nodiscard]] bool isKnownHeading(std::size_t place) const
    {
        const std::vector<std::string>& cells = m_rows[place].cells;
        const auto known = std::ranges::find_if(cells, isClassHeading);
        return known != cells.end() && std::ranges::none_of(cells, namesSampleFile)
            && !spellsNumber(cells.front())
            && std::ranges::none_of(m_rows.subspan(place + 1), [&](const CsvRow& row) {
                   return cellAt(row, known - cells.begin()) == *known;
               });
    }

    /// It has words where the next row has numbers or files, and only titles stand above it. pandas
    /// leaves its first cell empty, or numbers the columns.
    [[nodiscard]] bool isUnknownHeading(std::size_t place) const
    {
        const auto isValue = [](const std::string& cell) {
            return spellsNumber(cell) || namesSampleFile(cell);
        };
        const std::vector<std::string>& cells = m_rows[place].cells;
        const bool countsColumns = (countsUp(cells, 3) && classNumberIn(cells.front()) == 0)
            || (countsUp(std::span(cells).subspan(1), 2) && !isValue(cells.front())
                && isValue(m_rows[place + 1].cells.front()));
        if (place == 0 && (cells.front().empty() || countsColumns))
            return std::ranges::none_of(m_rows[1].cells, isClassHeading);
        const auto isTitle = [&](const CsvRow& row) {
            return row.cells.size() < std::max<std::size_t>(cells.size(), 2);
        };
        const std::vector<std::string>& next = m_rows[place + 1].cells;
        return std::ranges::none_of(cells, isValue) && std::ranges::any_of(next, isValue)
            && (place == 0 || cells.size() > 1)
            && std::ranges::all_of(m_rows.first(place), isTitle);
    }

    /// "label" says more than the other headings, and "y" less. Of a column of names and one of
    /// their numbers, the numbers are meant.
    [[nodiscard]] std::optional<std::size_t> headedColumn() const
    {
        std::vector<std::size_t> columns;
        for (std::size_t i = 0; i < m_heading.cells.size(); ++i) {
            if (isClassHeading(m_heading.cells[i]) && columns.size() < mostTableColumns)
                columns.push_back(i);
        }
        if (columns.empty())
            return std::nullopt;
        const auto rankOf = [this](std::size_t column) {
            return rankOfClassHeading(m_heading.cells[column]);
        };
        std::ranges::stable_sort(columns, {}, rankOf);
        const std::size_t lead = columns.front();
        const auto differs = [&](std::size_t other) { return !goTogether(m_rows, lead, other); };
        std::erase_if(columns, [&](std::size_t column) {
            return rankOf(column) > rankOf(lead) && differs(column);
        });
        if (std::ranges::any_of(columns, differs))
            refuseColumns(columns);
        return firstOfNumbers(columns).value_or(lead);
    }

    [[nodiscard]] std::optional<std::size_t> firstOfNumbers(
        const std::vector<std::size_t>& columns) const
    {
        const auto found = std::ranges::find_if(
            columns, [this](std::size_t column) { return mostly(m_rows, column, spellsNumber); });
        return found == columns.end() ? std::nullopt : std::optional(*found);
    }

    /// Files, ids in the first column, fractions and the names of numbers are not in question.
    [[nodiscard]] std::size_t onlyPossibleColumn() const
    {
        refuseBrokenOneHot(m_rows);
        const std::size_t width = m_rows.front().cells.size();
        if (width > mostTableColumns)
            throw badInput("its rows have ", width,
                           " cells, but are not one-hot. Head the column of classes 'label'.");
        std::vector<std::size_t> columns;
        for (std::size_t i = 0; i < width; ++i) {
            const bool isId = i == 0 && width > 1 && varietyOf(m_rows, 0, 0) == m_rows.size()
                && !mostly(m_rows, width - 1, namesSampleFile);
            if (!isId && !mostly(m_rows, i, namesSampleFile)
                && std::ranges::any_of(m_rows,
                                       [i](const CsvRow& row) { return !cellAt(row, i).empty(); }))
                columns.push_back(i);
        }
        const auto holdsFractions = [this](std::size_t column) {
            return mostly(m_rows, column, spellsFraction);
        };
        if (!std::ranges::all_of(columns, holdsFractions))
            std::erase_if(columns, holdsFractions);
        if (const std::optional<std::size_t> numbers = firstOfNumbers(columns)) {
            std::erase_if(columns, [&](std::size_t column) {
                return !mostly(m_rows, column, spellsNumber)
                    && (varietyOf(m_rows, column, column) == 1
                        || goTogether(m_rows, column, *numbers));
            });
        }
        if (columns.empty())
            throw badInput("it names files, but no classes.");
        if (columns.size() > 1)
            refuseColumns(columns);
        return columns.front();
    }

    [[noreturn]] void refuseColumns(const std::vector<std::size_t>& columns) const
    {
        std::vector<std::string> names;
        names.reserve(columns.size());
        for (const std::size_t column : columns)
            names.push_back(cellAt(m_heading, column).empty()
                                ? concat(column + 1)
                                : inQuotes(cellAt(m_heading, column)));
        throw badInput("any of the columns ", listOf(names),
                       " could hold the classes. Head the right one 'label', and no other.");
    }

    /// The one that is headed so, one that numbers the samples out of order, or else the first. The
    /// columns from `first` to `end` hold the labels.
    [[nodiscard]] std::optional<std::size_t> idColumn(std::size_t first, std::size_t end) const
    {
        static const std::set<std::string> headings{"id",  "index",     "idx",      "sample",
                                                    "row", "sample_id", "image_id", "imageid"};
        std::optional<std::size_t> shuffled;
        for (std::size_t i = 0; i < std::min(m_rows.front().cells.size(), mostTableColumns); ++i) {
            if (i >= first && i < end)
                continue;
            const bool isShuffled = holdsShuffledIds(m_rows, i);
            if (headings.contains(lowerCase(cellAt(m_heading, i)))
                && (isShuffled || mostly(m_rows, i, spellsNumber)))
                return i;
            if (isShuffled && !shuffled)
                shuffled = i;
        }
        return shuffled || first == 0 || !mostly(m_rows, 0, spellsNumber) ? shuffled : 0;
    }

    [[nodiscard]] LabelTable readOneHot(std::size_t start) const
    {
        LabelTable table{.headingLine = m_heading.line};
        const std::size_t width = m_rows.front().cells.size();
        for (std::size_t i = start; i < width; ++i)
            table.oneHotColumns.push_back(cellAt(m_heading, i).empty() ? concat(i - start)
                                                                       : cellAt(m_heading, i));
        table.idColumn = idColumn(start, width);
        for (const CsvRow& row : m_rows) {
            const auto bits = row.cells.begin() + static_cast<std::ptrdiff_t>(start);
            const auto one = std::ranges::find(bits, row.cells.end(), 1, bitIn);
            table.rows.push_back(
                {{row.cells.begin(), bits}, std::to_string(one - bits), idIn(row, table.idColumn)});
        }
        return table;
    }

    CsvRows m_rows; ///< Below the heading.
    CsvRow m_heading{0, {}};
};

} // namespace

LabelTable parseLabelTable(std::string_view text)
{
    if (text.find('\0') != std::string_view::npos)
        throw badInput("it is not UTF-8 text. Save it as CSV UTF-8, or as a .npy file.");
    if (text.starts_with("\xef\xbb\xbf"))
        text.remove_prefix(3);
    std::vector<CsvRow> rows = labelRowsOf(text);
    // All the labels may stand in one line.
    if (rows.size() == 1 && rows.front().cells.size() > 2
        && (std::ranges::all_of(rows.front().cells, spellsNumber)
            || std::ranges::none_of(rows.front().cells, [](const std::string& cell) {
                   return spellsNumber(cell) || namesSampleFile(cell) || isClassHeading(cell);
               }))) {
        const CsvRow line = rows.front();
        rows.clear();
        for (const std::string& cell : line.cells)
            rows.push_back({line.line, {cell}});
    }
    return LabelTableReader(rows).read();
}

} // namespace quantscope
