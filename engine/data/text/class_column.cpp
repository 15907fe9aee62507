#include "engine/data/text/class_column.h"

#include "engine/base/error.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

namespace quantscope {
namespace {

/// Says whether each cell of one column goes with just one of the other, as a name does with its
/// number.
bool goTogether(const DataTable& table, std::size_t column, std::size_t other)
{
    if (column == other)
        return true;
    const std::size_t pairs = varietyOf(table, column, other);
    return pairs == varietyOf(table, column, column) && pairs == varietyOf(table, other, other);
}

} // namespace

std::optional<std::int64_t> classNumberIn(std::string text)
{
    std::ranges::replace(text, ',', '.');
    const double value = parseReal(text).value_or(-1);
    if (value >= 0 && value < 0x1p53 && value == std::floor(value))
        return static_cast<std::int64_t>(value);
    return std::nullopt;
}

std::optional<int> rankOfClassHeading(std::string_view heading)
{
    constexpr std::size_t longest = 32; // A cell may be a whole text, which is not worth copying.
    std::string word = lowerCase(heading.substr(0, longest));
    for (const std::string_view ending : {"id", "idx", "index", "name", "s", "_", " "}) {
        if (word.ends_with(ending) && word != "class")
            word.erase(word.size() - ending.size());
    }
    if (word == "label" || word == "y")
        return word == "y" ? 2 : 0;
    constexpr std::array others{"class", "classe", "target", "category", "synset"};
    return std::ranges::count(others, word) > 0 ? std::optional(1) : std::nullopt;
}

bool isClassHeading(std::string_view heading)
{
    return rankOfClassHeading(heading).has_value();
}

bool mostly(const DataTable& table, std::size_t column, bool (*holds)(const std::string&))
{
    const auto does = [&](const CsvRow& row) { return holds(cellOf(row.cells, column)); };
    return 2 * std::ranges::count_if(table.rows, does) >= std::ssize(table.rows);
}

std::size_t varietyOf(const DataTable& table, std::size_t column, std::size_t other)
{
    std::set<std::pair<std::string_view, std::string_view>> different;
    for (const CsvRow& row : table.rows)
        different.emplace(cellOf(row.cells, column), cellOf(row.cells, other));
    return different.size();
}

std::size_t classColumnAmong(const DataTable& table, const std::vector<std::size_t>& columns)
{
    const auto holdsNumbers = [&](std::size_t each) { return mostly(table, each, spellsNumber); };
    const auto numbers = std::ranges::find_if(columns, holdsNumbers);
    const std::size_t best = numbers != columns.end() ? *numbers : columns.front();
    std::vector<std::string> rivals;
    for (const std::size_t column : columns) {
        // Without a heading that says so, a second column of the same kind may be anything.
        const std::string& heading = cellOf(table.headings, column);
        const bool isTwin =
            isClassHeading(heading) || (numbers != columns.end() && !holdsNumbers(column));
        if (column == best || !isTwin || !goTogether(table, column, best))
            rivals.push_back(heading.empty() ? concat(column + 1) : inQuotes(heading));
    }
    if (rivals.size() > 1)
        throw badInput("any of the columns ", listOf(rivals),
                       " could hold the classes. Head the right one 'label', and no other.");
    return best;
}

std::optional<std::size_t> headedClassColumn(const DataTable& table)
{
    std::vector<std::size_t> columns;
    for (std::size_t i = 0; i < table.headings.size() && columns.size() < mostTableColumns; ++i) {
        if (isClassHeading(table.headings[i]) && !table.lists.contains(i))
            columns.push_back(i);
    }
    if (columns.empty())
        return std::nullopt;
    const auto rankOf = [&](std::size_t each) { return rankOfClassHeading(table.headings[each]); };
    std::ranges::stable_sort(columns, {}, rankOf);
    std::erase_if(columns, [&, lead = columns.front()](std::size_t column) {
        return rankOf(column) > rankOf(lead) && !goTogether(table, column, lead);
    });
    return classColumnAmong(table, columns);
}

void requireClasses(const DataTable& table, std::size_t column)
{
    const bool isNumbered = mostly(table, column, spellsNumber);
    for (const CsvRow& row : table.rows) {
        const std::string& cell = cellOf(row.cells, column);
        if (isNumbered ? !classNumberIn(cell) : cell.empty())
            throw badInput("line ", row.line, " has ",
                           cell.empty() ? "nothing" : inQuotes(cell.substr(0, 60)), " where a ",
                           isNumbered ? "class number, from 0 on," : "class", " should be.");
    }
}

} // namespace quantscope
