#include "engine/base/error.h"
#include "engine/data/text/text_columns.h"
#include "engine/data/text/text_table.h"

#include <algorithm>

namespace quantscope {
namespace {

/// A title may stand above the headings, in fewer lines than this.
constexpr std::ptrdiff_t mostTopRows = 5;

bool isNumberCell(const std::string& cell)
{
    return parseReal(cell).has_value();
}

std::vector<std::string> cellsOfLine(std::string_view line, char separator)
{
    std::vector<CsvRow> rows = readCsv(line, separator);
    return rows.empty() ? std::vector<std::string>() : std::move(rows.front().cells);
}

/// Returns the separator that parts a line of known headings at the top, if any does.
std::optional<char> separatorOfHeadings(const std::vector<std::string_view>& lines,
                                        std::string_view candidates)
{
    for (const std::string_view line : lines) {
        for (const char separator : candidates) {
            const std::vector<std::string> cells = cellsOfLine(line, separator);
            if (areKnownHeadings(cells))
                return cells.size() > 1 ? separator : candidates.front();
        }
    }
    return std::nullopt;
}

char separatorOf(std::string_view text, bool isTabbed)
{
    if (isTabbed && text.find('\t') != std::string_view::npos)
        return '\t';
    constexpr std::size_t topBytes = 4096; // Titles and headings are short.
    std::vector<std::string_view> lines = split(text.substr(0, topBytes), '\n');
    std::erase(lines, "");
    lines.resize(std::min<std::size_t>(lines.size(), mostTopRows));
    if (isTabbed) // Without any tab it is misnamed, or it has one sentence on each line.
        std::erase_if(lines, [](std::string_view line) { return line.find(", ") < line.size(); });
    if (const std::optional<char> separator =
            separatorOfHeadings(lines, isTabbed ? "\t,;" : ",;\t"))
        return *separator;
    const std::string_view first = text.substr(0, text.find('\n'));
    char separator = ',';
    for (const char other : {';', '\t'}) {
        if (std::ranges::count(first, other) > std::ranges::count(first, separator))
            separator = other;
    }
    const auto hasNumber = [separator](std::string_view line) {
        const std::vector<std::string> cells = cellsOfLine(line, separator);
        return cells.size() > 1 && std::ranges::any_of(cells, isNumberCell);
    };
    return !isTabbed || (lines.size() > 2 && std::all_of(lines.begin() + 1, lines.end(), hasNumber))
        ? separator
        : '\t';
}

/// Replaces each chat that is spelled as JSON in a cell by the text of its turns.
void readChatCells(TextTable& table, std::size_t column)
{
    for (CsvRow& row : table.rows) {
        if (!TextTable::cellOf(row, column).starts_with("[{"))
            continue;
        std::string& cell = row.cells[column];
        std::ranges::replace(cell, '\n', ' ');
        try {
            cell = std::move(readJsonLines(cell).rows.front().cells.front());
        } catch (const Error&) {
            throw badInput("the chat on line ", row.line, " is not JSON. Save the file as .jsonl.");
        }
        table.lists[column] = TextTable::List::Chat;
    }
}

} // namespace

TextTable readDelimited(std::string_view text, bool isTabbed)
{
    const std::string_view start = trimmed(text);
    const std::string_view first = start.substr(0, start.find('\n'));
    const bool namesSeparator =
        first.size() == 5 && first.starts_with("sep="); // As Excel reads it.
    constexpr std::size_t mostColumns = 16384;          // No spreadsheet has more.
    TextTable table{.rows = namesSeparator
                        ? readCsv(start.substr(first.size()), first.back(), mostColumns)
                        : readCsv(text, separatorOf(start, isTabbed), mostColumns)};
    const auto end = table.rows.begin() + std::min(mostTopRows, std::ssize(table.rows));
    auto top = std::find_if(table.rows.begin(), end,
                            [](const CsvRow& row) { return areKnownHeadings(row.cells); });
    if (top == end && table.rows.size() > 1
        && std::ranges::none_of(table.rows[0].cells, isNumberCell)
        && std::ranges::any_of(table.rows[1].cells, isNumberCell))
        top = table.rows.begin();
    if (top != end) {
        table.headings = top->cells;
        table.rows.erase(table.rows.begin(), top + 1);
    }
    const std::size_t width = !table.headings.empty() || table.rows.empty()
        ? table.headings.size()
        : table.rows.front().cells.size();
    for (const CsvRow& row : table.rows) {
        if (row.cells.size() > width)
            throw badInput("line ", row.line, " has ", row.cells.size(),
                           " cells, and the first row has ", width,
                           ". Put quotes around each text, or save the texts as a .txt file.");
    }
    for (std::size_t column = 0; column < table.headings.size(); ++column) {
        if (namesChat(table.headings[column]))
            readChatCells(table, column);
    }
    return table;
}

} // namespace quantscope
