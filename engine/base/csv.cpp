#include "engine/base/csv.h"

#include "engine/base/error.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>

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

struct RawCell {
    std::string_view text; ///< Without the quotes around it, but with the doubled ones in it.
    bool isQuoted = false;
    std::size_t line = 1;
    std::size_t column = 0;
    std::size_t rowStart = 0;
    bool endsRow = false;
};

std::size_t lineEndsIn(std::string_view text)
{
    std::size_t count = 0;
    for (std::size_t i = 0; i < text.size(); ++i)
        count +=
            text[i] == '\n' || (text[i] == '\r' && !text.substr(i).starts_with("\r\n")) ? 1 : 0;
    return count;
}

/// Visits each cell. Quotes around one count as its text if `areStray` says so.
void forEachCell(std::string_view text, char separator,
                 const std::function<bool(const RawCell&)>& areStray,
                 const std::function<void(const RawCell&)>& visit)
{
    const std::string ends{separator, '\n', '\r'};
    const auto endFrom = [&](std::size_t at) {
        return std::min(text.find_first_of(ends, at), text.size());
    };
    RawCell cell;
    for (std::size_t at = 0; at <= text.size();) {
        std::size_t end = endFrom(at);
        const std::string_view bare = text.substr(at, end - at);
        const std::size_t open = at + bare.find('"');
        const std::size_t close = trimmed(bare).starts_with('"')
            ? closingQuote(text, open, separator)
            : std::string_view::npos;
        cell.isQuoted = close != std::string_view::npos;
        if (cell.isQuoted) {
            cell.text = text.substr(open + 1, close - open - 1);
            cell.isQuoted = !areStray(cell);
        }
        if (cell.isQuoted)
            end = endFrom(close + 1);
        else
            cell.text = bare;
        cell.endsRow = end == text.size() || text[end] != separator;
        visit(cell);
        at = end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
        cell.line += (cell.isQuoted ? lineEndsIn(cell.text) : 0) + (cell.endsRow ? 1 : 0);
        cell.column = cell.endsRow ? 0 : cell.column + 1;
        cell.rowStart = cell.endsRow ? at : cell.rowStart;
    }
}

/// Tells stray quotes from those around a cell, by what the table's rows look like.
class QuoteJudge {
public:
    QuoteJudge(std::string_view text, char separator)
        : m_text(text)
        , m_separator(separator)
    {
        std::map<std::size_t, std::size_t> rowsByWidth;
        forEachCell(
            text, separator, [](const RawCell& /*cell*/) { return false; },
            [&](const RawCell& cell) {
                if (cell.endsRow && cell.column < mostColumns
                    && (cell.column > 0 || !trimmed(cell.text).empty()))
                    ++rowsByWidth[cell.column + 1];
                tally(cell);
            });
        for (const auto& [width, rows] : rowsByWidth) {
            if (rows >= m_rows) {
                m_width = width;
                m_rows = rows;
            }
        }
    }

    [[nodiscard]] bool areStray(const RawCell& cell) const
    {
        const std::size_t lines = lineEndsIn(cell.text) + 1;
        if (m_separator == ' ' || cell.column >= m_width
            || (lines < fewLines && cell.text.find('"') != std::string_view::npos))
            return false;
        if (m_width == 1)
            return lines > 1 && !showsQuoting() && areStrayInOneColumn(cell, lines);
        if (cell.text.find(m_separator) == std::string_view::npos
            || (lines < fewLines && m_separator != '\t' && (lines == 1 || showsQuoting())))
            return false;
        const std::size_t close = cell.text.data() + cell.text.size() - m_text.data();
        std::size_t filled = 0;
        std::size_t whole = 0;
        for (std::size_t at = cell.rowStart; at <= close;) {
            const std::size_t end = std::min(m_text.find_first_of("\r\n", at), m_text.size());
            filled += end > at ? 1 : 0;
            whole += isWholeRow(m_text.substr(at, end - at)) ? 1 : 0;
            at = end + 1;
        }
        // The first or the last line of a real cell may be whole, and a real row may lack a cell.
        return 4 * whole > 3 * filled;
    }

private:
    /// Fewer lines than this can look like rows by chance, unless it takes tabs to do so.
    static constexpr std::size_t fewLines = 4;
    /// Wider tables hold numbers, and no prose.
    static constexpr std::size_t mostColumns = 64;

    void tally(const RawCell& cell)
    {
        const bool hasLines = cell.isQuoted && lineEndsIn(cell.text) > 0;
        m_cellsWithLines += hasLines ? 1 : 0;
        m_needsQuotes |= cell.isQuoted
            && (cell.text.find('"') != std::string_view::npos
                || (!hasLines && cell.text.find(m_separator) != std::string_view::npos));
        m_spacedRows += cell.column == 1 && !cell.isQuoted && cell.text.starts_with(' ') ? 1 : 0;
        if (cell.column < mostColumns && parseReal(trimmed(cell.text)))
            ++m_numbers.at(cell.column);
    }

    /// Says whether the file was evidently written by a program that quotes its cells.
    [[nodiscard]] bool showsQuoting() const { return m_needsQuotes || m_cellsWithLines > 2; }

    [[nodiscard]] static bool areStrayInOneColumn(const RawCell& cell, std::size_t lines)
    {
        if (cell.text.starts_with(' ') && cell.text.ends_with(' '))
            return true;                     // Tokenized corpora set their quotes apart like this.
        constexpr std::size_t mostLines = 4; // A heading and a paragraph or two take no more.
        if (lines > mostLines)
            throw badInput("line ", cell.line, " opens a quote that line ", cell.line + lines - 1,
                           " closes, so those lines may be one cell or many. Save the file as "
                           ".jsonl, or as .txt if each line is a sample.");
        return false;
    }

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

    std::string_view m_text;
    char m_separator;
    std::size_t m_width = 0; ///< The commonest number of cells in a row.
    std::size_t m_rows = 0;  ///< How many rows have that many.
    std::size_t m_spacedRows = 0;
    std::size_t m_cellsWithLines = 0;
    bool m_needsQuotes = false; ///< Whether a quoted cell holds quotes, or a separator on one line.
    std::array<std::size_t, mostColumns> m_numbers{}; ///< How many each column holds.
};

std::string contentOf(const RawCell& cell)
{
    std::string content(trimmed(cell.text));
    if (cell.isQuoted) {
        std::size_t length = 0;
        for (std::size_t i = 0; i < content.size(); i += content[i] == '"' ? 2 : 1)
            content[length++] = content[i];
        content.resize(length);
    }
    return content;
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

std::vector<CsvRow> readCsv(std::string_view text, char separator, std::size_t mostCells)
{
    const QuoteJudge judge(text, separator);
    std::vector<CsvRow> rows;
    forEachCell(
        text, separator, [&judge](const RawCell& cell) { return judge.areStray(cell); },
        [&](const RawCell& cell) {
            if (cell.column == 0)
                rows.push_back({.line = cell.line, .cells = {}});
            if (cell.column >= mostCells)
                throw badInput("line ", rows.back().line, " has more than ", mostCells,
                               " cells. Put quotes around each text.");
            std::vector<std::string>& cells = rows.back().cells;
            cells.push_back(contentOf(cell));
            while (cell.endsRow && !cells.empty() && cells.back().empty())
                cells.pop_back();
            if (cells.empty())
                rows.pop_back();
        });
    return rows;
}

} // namespace quantscope
