#include "engine/base/error.h"
#include "engine/data/text/data_table.h"

#include <algorithm>
#include <span>

namespace quantscope {
namespace {

/// Says whether that row has known headings. A word that recurs in its column, such as the
/// class "y" or "question", is none, unless the whole row recurs as it does in joined files.
bool hasKnownHeadings(std::span<const CsvRow> rows, std::size_t place, const TableKind& kind)
{
    const std::vector<std::string>& cells = rows[place].cells;
    if (!kind.areKnownHeadings(cells) || std::ranges::any_of(cells, [&](const std::string& cell) {
            return kind.isValue(cell) && (&cell == cells.data() || !spellsNumber(cell));
        }))
        return false;
    std::vector<std::string> once = cells;
    for (const CsvRow& row : rows) {
        const bool isRepeat = &row.cells == &cells || (cells.size() > 1 && row.cells == cells);
        for (std::size_t i = 0; !isRepeat && i < std::min(once.size(), row.cells.size()); ++i) {
            if (row.cells[i] == once[i])
                once[i].clear();
        }
    }
    return kind.areKnownHeadings(once);
}

/// Says whether there are `least` cells or more, and they count up from `first`.
bool countsUp(std::span<const std::string> cells, double first, std::size_t least)
{
    return cells.size() >= least && std::ranges::all_of(cells, [&first](const std::string& cell) {
               return parseReal(cell) == std::exchange(first, first + 1);
           });
}

/// Such a row has words where the next has values, and only narrower rows stand above it. pandas
/// leaves its first cell empty, or numbers the columns.
bool hasUnknownHeadings(std::span<const CsvRow> rows, std::size_t place, const TableKind& kind)
{
    const std::span<const std::string> cells = rows[place].cells;
    const std::vector<std::string>& next = rows[place + 1].cells;
    const bool countsColumns = countsUp(cells, 0, std::ranges::all_of(next, kind.isValue) ? 3 : 2)
        || ((countsUp(cells.subspan(1), 0, 2) || countsUp(cells.subspan(1), 1, 2))
            && !kind.isValue(cells.front()) && kind.isValue(next.front()));
    if (place == 0 && (cells.front().empty() || countsColumns))
        return !hasKnownHeadings(rows, 1, kind);
    return std::ranges::none_of(cells, kind.isValue) && std::ranges::any_of(next, kind.isValue)
        && std::ranges::all_of(rows.first(place),
                               [&](const CsvRow& row) { return row.cells.size() < cells.size(); });
}

/// Spaces also stand inside names: of classes, as in "a.png Ankle boot", and of files.
void rejoinNames(std::vector<std::string>& cells, const TableKind& kind)
{
    std::vector<std::string> joined;
    bool isOpen = false;
    for (const std::string& cell : cells) {
        if (isOpen && !parseReal(cell))
            joined.back() += ' ' + cell;
        else
            joined.push_back(cell);
        isOpen = !kind.isValue(cell);
    }
    cells = std::move(joined);
}

std::vector<CsvRow> rowsPartedBy(std::string_view text, char separator, const TableKind& kind)
{
    std::vector<CsvRow> rows = readCsv(text, separator, kind.mostColumns);
    for (CsvRow& row : std::span(rows).first(separator == ' ' ? rows.size() : 0))
        std::erase(row.cells, "");
    std::erase_if(rows, [&kind](const CsvRow& row) {
        return (kind.hasComments && row.cells.front().starts_with('#'))
            || (row.line == 1 && lowerCase(row.cells.front().substr(0, 4)) == "sep=");
    });
    return rows;
}

/// The earlier that known headings stand the better, and then the more of the rows are parted.
std::pair<double, double> meritOfSeparator(std::string_view text, char separator,
                                           const TableKind& kind)
try {
    std::vector<CsvRow> rows = rowsPartedBy(text, separator, kind);
    // The empty cells that a spreadsheet adds to a single column count too.
    double ends = 0;
    for (const std::string_view line : split(text, '\n'))
        ends += line.ends_with(separator) ? 1 : 0;
    const double parted =
        std::ranges::count_if(rows, [](const CsvRow& row) { return row.cells.size() > 1; });
    const double share = std::min(std::max(parted, ends) / std::max<double>(rows.size(), 1), 1.0);
    const DataTable table = tableOfRows(std::move(rows), kind);
    if (separator == ' ' || !kind.areKnownHeadings(table.headings))
        return {0, share > 0.5 ? share : 0};
    return {1.0 / table.headingLine, table.headings.size() > 1 ? share : 0};
} catch (const Error&) {
    return {}; // Quotes that make no sense with this separator may do so with another.
}

char separatorOf(std::string_view text, const TableKind& kind)
{
    // Excel puts quotes around the line when it saves the file again.
    if (const std::string_view start = text.substr(text.starts_with('"') ? 1 : 0, 5);
        start.size() == 5 && lowerCase(start).starts_with("sep="))
        return start.back();
    constexpr std::size_t sampleBytes = 65536; // That is a few rows of even a one-hot table.
    char best = kind.separators.front();
    std::pair<double, double> most;
    for (const char separator : kind.separators) {
        const auto merit = meritOfSeparator(text.substr(0, sampleBytes), separator, kind);
        if (merit > most && (separator != ' ' || most == std::pair(0.0, 0.0))) {
            most = merit;
            best = separator;
        }
    }
    return best;
}

} // namespace

bool spellsNumber(const std::string& cell)
{
    std::string number = cell;
    std::ranges::replace(number, ',', '.');
    return parseReal(number).has_value();
}

void DataTable::refuseWideRows() const
{
    for (const CsvRow& row : rows) {
        const std::size_t width = headings.empty() ? rows.front().cells.size() : headings.size();
        if (row.cells.size() > width)
            throw badInput("line ", row.line, " has ", row.cells.size(),
                           " cells, and the first row has ", width,
                           ". Give each column a heading, and put quotes around each text.");
    }
}

DataTable tableOfRows(std::vector<CsvRow> rows, const TableKind& kind)
{
    constexpr std::size_t mostTopRows = 10; // A title and a few notes take no more.
    DataTable table;
    for (std::size_t i = 0; i < std::min(rows.size(), mostTopRows); ++i) {
        if (hasKnownHeadings(rows, i, kind)
            || (i + 1 < rows.size() && hasUnknownHeadings(rows, i, kind))) {
            table.headings = std::move(rows[i].cells);
            table.headingLine = rows[i].line;
            rows.erase(rows.begin(), rows.begin() + i + 1);
            break;
        }
    }
    if (table.headings.size() > 1 && kind.areKnownHeadings(table.headings))
        std::erase_if(rows, [&table](const CsvRow& row) { return row.cells == table.headings; });
    table.rows = std::move(rows);
    return table;
}

DataTable readDelimited(std::string_view text, const TableKind& kind)
{
    const char separator = separatorOf(text, kind);
    DataTable table = tableOfRows(rowsPartedBy(text, separator, kind), kind);
    const std::size_t width = kind.areKnownHeadings(table.headings) ? table.headings.size() : 0;
    for (CsvRow& row : table.rows) {
        if (separator == ' ' && row.cells.size() > width)
            rejoinNames(row.cells, kind);
    }
    return table;
}

} // namespace quantscope
