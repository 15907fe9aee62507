#include "engine/base/csv.h"

#include "engine/base/error.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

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
    const bool endsCell = next >= text.size() || text[next] == separator || text[next] == '\n';
    return endsCell ? end : std::string_view::npos;
}

struct ParsedRow {
    CsvRow row;
    std::string_view text; ///< All of its lines, as they stand in the file.
    std::size_t lines = 1;
    bool quotesQuotes = false; ///< Says whether a quoted cell holds a quote.
    bool quotesSeparator = false;
    bool quotesSeparatorOnOneLine = false;
};

/// Reads the row at the start of `text`, which is that line of the file.
ParsedRow firstRowOf(std::string_view text, std::size_t line, char separator, std::size_t mostCells,
                     bool readsQuotes = true)
{
    const std::string ends{separator, '\n'};
    ParsedRow parsed{.row = {.line = line, .cells = {}}};
    for (std::size_t at = 0; at == 0 || (at <= text.size() && text[at - 1] == separator);) {
        if (parsed.row.cells.size() == mostCells)
            throw badInput("line ", line, " has more than ", mostCells,
                           " cells. Put quotes around each text.");
        std::string_view cell = text.substr(at, text.find_first_of(ends, at) - at);
        const std::size_t open = at + cell.find('"');
        const std::size_t close = readsQuotes && trimmed(cell).starts_with('"')
            ? closingQuote(text, open, separator)
            : std::string_view::npos;
        if (close != std::string_view::npos) {
            cell = text.substr(open + 1, close - open - 1);
            parsed.lines += std::ranges::count(cell, '\n');
            parsed.quotesQuotes |= cell.find('"') != std::string_view::npos;
            const bool hasSeparator = cell.find(separator) != std::string_view::npos;
            parsed.quotesSeparator |= hasSeparator;
            parsed.quotesSeparatorOnOneLine |= hasSeparator && cell.find('\n') > cell.size();
            at = close;
        }
        std::string& content = parsed.row.cells.emplace_back(trimmed(cell));
        std::size_t quotes = 0;
        if (close != std::string_view::npos)
            std::erase_if(content, [&quotes](char c) { return c == '"' && ++quotes % 2 == 0; });
        parsed.text = text.substr(0, text.find_first_of(ends, at));
        at = parsed.text.size() + 1;
    }
    return parsed;
}

/// Tells stray quotes from those around a cell, by what the table's rows look like.
class QuoteJudge {
public:
    QuoteJudge(std::string_view text, char separator, std::size_t mostCells)
        : m_separator(separator)
    {
        std::array<std::size_t, mostColumns + 1> rowsByWidth{};
        std::size_t rowsWithLines = 0;
        for (std::size_t at = 0, line = 1; at < text.size();) {
            const ParsedRow parsed = firstRowOf(text.substr(at), line, separator, mostCells);
            line += parsed.lines;
            at += parsed.text.size() + 1;
            const std::vector<std::string>& cells = parsed.row.cells;
            rowsWithLines += parsed.lines > 1 ? 1 : 0;
            m_showsQuoting |=
                rowsWithLines > 2 || parsed.quotesQuotes || parsed.quotesSeparatorOnOneLine;
            if (trimmed(parsed.text).empty() || cells.size() > mostColumns)
                continue;
            const std::size_t rows = ++rowsByWidth.at(cells.size());
            std::tie(m_rows, m_width) =
                std::max(std::pair(m_rows, m_width), std::pair(rows, cells.size()));
            const std::size_t first = parsed.text.find(separator);
            m_spacedRows += cells.size() > 1 && parsed.text.substr(first + 1, 1) == " " ? 1 : 0;
            for (std::size_t column = 0; column < cells.size(); ++column)
                m_numbers.at(column) += parseReal(cells[column]) ? 1 : 0;
        }
    }

    [[nodiscard]] bool areStray(const ParsedRow& parsed) const
    {
        const bool isShort = parsed.lines < fewLines;
        if (m_separator == ' ' || (isShort && parsed.quotesQuotes))
            return false;
        if (m_width == 1 && parsed.lines > 1 && !m_showsQuoting) {
            // Tokenized corpora set their quotes apart like this.
            const bool areApart = parsed.text.starts_with("\" ") && parsed.text.ends_with(" \"");
            if (!areApart && parsed.lines > fewLines)
                throw badInput("line ", parsed.row.line, " opens a quote that line ",
                               parsed.row.line + parsed.lines - 1,
                               " closes, so those lines may be one cell or many. Save the file as "
                               ".jsonl, or as .txt if each line is a sample.");
            return areApart;
        }
        if (m_width < 2 || !parsed.quotesSeparator || parsed.row.cells.size() >= 2 * m_width
            || (isShort && m_separator != '\t' && (parsed.lines == 1 || m_showsQuoting)))
            return false;
        std::vector<std::string_view> lines = split(parsed.text, '\n');
        std::erase(lines, "");
        // The first or the last line of a real cell may be whole, and a real row may lack a cell.
        return 4 * std::ranges::count_if(lines, [this](auto line) { return isWholeRow(line); })
            > 3 * std::ssize(lines);
    }

private:
    /// A heading and a paragraph or two take no more lines. Fewer can look like rows by chance,
    /// unless it takes tabs to do so.
    static constexpr std::size_t fewLines = 4;
    /// Wider tables hold numbers, and no prose.
    static constexpr std::size_t mostColumns = 64;

    [[nodiscard]] bool isWholeRow(std::string_view line) const
    {
        if (std::ranges::count(line, m_separator) + std::size_t{1} != m_width)
            return false;
        const std::vector<std::string_view> cells = split(line, m_separator);
        for (std::size_t column = 0; column < m_width; ++column) {
            const std::string_view cell = cells[column];
            // In prose, a space or the end of the line follows a comma.
            const bool isProse = column > 0 && m_separator != '\t' && 2 * m_spacedRows < m_rows
                && (cell.starts_with(' ') || (cell.empty() && m_width == 2));
            if (isProse || (2 * m_numbers.at(column) >= m_rows && !parseReal(trimmed(cell))))
                return false;
        }
        return true;
    }

    char m_separator;
    std::size_t m_width = 0; ///< The commonest number of cells in a row.
    std::size_t m_rows = 0;  ///< How many rows have that many.
    std::size_t m_spacedRows = 0;
    bool m_showsQuoting = false; ///< Says whether a program that quotes cells wrote the file.
    std::array<std::size_t, mostColumns> m_numbers{}; ///< How many each column holds.
};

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

std::vector<CsvRow> readCsv(std::string_view text, char separator, std::size_t mostCells)
{
    const QuoteJudge judge(text, separator, mostCells);
    std::vector<CsvRow> rows;
    for (std::size_t at = 0, line = 1; at < text.size();) {
        ParsedRow parsed = firstRowOf(text.substr(at), line, separator, mostCells);
        if (judge.areStray(parsed))
            parsed = firstRowOf(parsed.text, line, separator, mostCells, false);
        at += parsed.text.size() + 1;
        line += parsed.lines;
        std::vector<std::string>& cells = parsed.row.cells;
        while (!cells.empty() && cells.back().empty())
            cells.pop_back();
        if (!cells.empty())
            rows.push_back(std::move(parsed.row));
    }
    return rows;
}

} // namespace quantscope
