#include "engine/base/csv.h"

#include "engine/base/text.h"

#include <cmath>

namespace quantscope {
namespace {

/// The place of the quote that closes the one at `start`, if that ends a cell.
std::size_t closingQuote(std::string_view text, std::size_t start, char separator)
{
    std::size_t end = text.find('"', start + 1);
    while (end != std::string_view::npos && text.substr(end).starts_with("\"\""))
        end = text.find('"', end + 2);
    if (end == std::string_view::npos)
        return end;
    const std::size_t next = separator == ' ' ? end + 1 : text.find_first_not_of(' ', end + 1);
    const bool endsCell =
        next >= text.size() || text[next] == separator || text[next] == '\n' || text[next] == '\r';
    return endsCell ? end : std::string_view::npos;
}

/// Spaces around cells, empty cells at the end of a row, and empty rows.
void dropBlanks(std::vector<CsvRow>& rows)
{
    for (CsvRow& row : rows) {
        for (std::string& cell : row.cells)
            cell = std::string(trimmed(cell));
        while (!row.cells.empty() && row.cells.back().empty())
            row.cells.pop_back();
    }
    std::erase_if(rows, [](const CsvRow& row) { return row.cells.empty(); });
}

} // namespace

std::string csvLine(const std::vector<std::string>& cells)
{
    std::string line;
    for (const std::string& cell : cells) {
        const bool isFormula =
            (trimmed(cell).find_first_of("=+-@") == 0 || cell.find_first_of("\t\r") == 0)
            && !std::isfinite(parseReal(cell).value_or(NAN));
        const bool isQuoted = isFormula || cell.find_first_of(",;\t\"\r\n") != std::string::npos;
        line +=
            concat(&cell == cells.data() ? "" : ",", isQuoted ? "\"" : "", isFormula ? "'" : "");
        for (const char c : cell)
            line.append(c == '"' ? 2 : 1, c);
        line += isQuoted ? "\"" : "";
    }
    return line + "\r\n";
}

std::vector<CsvRow> readCsv(std::string_view text, char separator)
{
    std::vector<CsvRow> rows(1);
    std::size_t line = 1;
    std::size_t quoteEnd = std::string_view::npos;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        std::string& cell = rows.back().cells.back();
        const bool endsLine = c == '\n' || (c == '\r' && !text.substr(i).starts_with("\r\n"));
        line += endsLine ? 1 : 0;
        if (i == quoteEnd) {
            quoteEnd = std::string_view::npos;
        } else if (quoteEnd != std::string_view::npos) {
            cell += c;
            i += c == '"' ? 1 : 0;
        } else if (endsLine) {
            rows.push_back({line});
        } else if (c == separator) {
            rows.back().cells.emplace_back();
        } else {
            if (c == '"' && trimmed(cell).empty())
                quoteEnd = closingQuote(text, i, separator);
            if (quoteEnd == std::string_view::npos)
                cell += c;
        }
    }
    dropBlanks(rows);
    return rows;
}

} // namespace quantscope
