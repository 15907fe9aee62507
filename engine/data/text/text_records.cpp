#include "engine/data/text/text_records.h"

#include "engine/base/error.h"
#include "engine/data/text/class_column.h"
#include "engine/data/text/text_columns.h"
#include "engine/data/text/unicode.h"

#include <algorithm>
#include <set>
#include <utility>

namespace quantscope {
namespace {

/// Takes the texts out of a table's rows, and keeps account of what it leaves behind.
class RecordReader {
public:
    explicit RecordReader(DataTable table)
        : m_table(std::move(table))
        , m_layouts(layoutsOf(m_table))
    {
    }

    std::vector<TextRecord> read(const std::string& file, bool wantsLabels,
                                 std::vector<std::string>& remarks) &&
    {
        std::vector<TextRecord> records;
        for (CsvRow& row : m_table.rows) {
            TextRecord record{.line = row.line, .texts = takeTexts(row)};
            for (std::size_t column = 0; column < row.cells.size(); ++column) {
                if (holdsWords(m_table, row, column))
                    m_unused.insert(column);
            }
            if (record.texts.empty())
                row.cells.clear();
            else
                records.push_back(std::move(record));
        }
        std::erase_if(m_table.rows, [](const CsvRow& row) { return row.cells.empty(); });
        if (wantsLabels && !records.empty())
            takeLabels(records, remarks);
        if (!m_unused.empty())
            remarks.push_back(concat(
                "The words under ", namesOf(m_unused), " in ", file,
                " are not used. To feed a pair of texts, name them 'text' and 'text_pair'."));
        if (!m_joined.empty())
            remarks.push_back(
                concat("The texts under ", namesOf(m_joined), " in ", file,
                       " are joined, without the model's chat template. To measure with a "
                       "template, apply it and save the result under 'text'."));
        return records;
    }

private:
    /// Empties the cells that it uses.
    std::vector<std::string> takeTexts(CsvRow& row)
    {
        const auto isFilled = [&row](std::size_t column) {
            return !trimmed(cellOf(row.cells, column)).empty();
        };
        // A row gets the first layout whose last column it fills, or else what it has of the best.
        const auto fitting = std::ranges::find_if(
            m_layouts, [&](const TextLayout& layout) { return isFilled(layout.columns.back()); });
        const TextLayout& layout = fitting != m_layouts.end() ? *fitting : m_layouts.front();
        std::vector<std::string> texts;
        for (const std::size_t column : layout.columns) {
            if (!isFilled(column))
                continue;
            if (m_table.lists.contains(column) || (!layout.isPair && layout.columns.size() > 1))
                m_joined.insert(column);
            std::string cell = std::exchange(row.cells[column], {});
            if (layout.isPair || texts.empty())
                texts.push_back(std::move(cell));
            else
                texts.front().append(1, '\n').append(cell);
        }
        return texts;
    }

    /// The texts are of use even where their labels are not.
    void takeLabels(std::vector<TextRecord>& records, std::vector<std::string>& remarks)
    try {
        if (const std::optional<std::size_t> column = labelColumnOf(m_table, m_layouts.front())) {
            m_unused.erase(*column);
            requireClasses(m_table, *column);
            for (std::size_t i = 0; i < records.size(); ++i)
                records[i].label = m_table.rows[i].cells[*column];
        }
    } catch (const Error& error) {
        remarks.push_back(concat("The labels beside the texts are not used: ", error.what()));
    }

    [[nodiscard]] std::string namesOf(const std::set<std::size_t>& columns) const
    {
        std::vector<std::string> names;
        names.reserve(columns.size());
        for (const std::size_t column : columns)
            names.push_back(column < m_table.headings.size() ? inQuotes(m_table.headings[column])
                                                             : concat("column ", column + 1));
        return listOf(names);
    }

    DataTable m_table;
    std::vector<TextLayout> m_layouts;
    std::set<std::size_t> m_unused;
    std::set<std::size_t> m_joined;
};

/// Replaces each chat that is spelled as JSON in a cell by the text of its turns.
void readChatCells(DataTable& table, std::size_t column)
{
    for (CsvRow& row : table.rows) {
        if (!cellOf(row.cells, column).starts_with("[{"))
            continue;
        std::string& cell = row.cells[column];
        std::ranges::replace(cell, '\n', ' ');
        try {
            cell = std::move(readJsonLines(cell).rows.front().cells.front());
        } catch (const Error&) {
            throw badInput("the chat on line ", row.line, " is not JSON. Save the file as .jsonl.");
        }
        table.lists[column] = DataTable::List::Chat;
    }
}

/// A .tsv file without tabs has a sentence on each line, or it is misnamed. Then one of its first
/// lines has a comma or a semicolon that no space follows.
std::string_view separatorsOfTsv(std::string_view text)
{
    std::size_t end = 0;
    for (int line = 0; line < 3; ++line)
        end = std::min(text.find('\n', end + 1), text.size());
    const std::string_view top = text.substr(0, end);
    const auto parts = [](char c, char next) {
        return (c == ',' || c == ';') && next != ' ' && next != '\n';
    };
    const bool isMisnamed = text.find('\t') == std::string_view::npos
        && std::ranges::adjacent_find(top, parts) != top.end();
    return isMisnamed ? "\t,;" : "\t";
}

DataTable readTableOfTexts(std::string_view text, bool isTsv)
{
    DataTable table = readDelimited(text,
                                    {.separators = isTsv ? separatorsOfTsv(text) : ",;\t",
                                     .areKnownHeadings = areKnownHeadings,
                                     .mostColumns = 16384}); // No spreadsheet has more.
    table.refuseWideRows();
    for (std::size_t column = 0; column < table.headings.size(); ++column) {
        if (namesChat(table.headings[column]))
            readChatCells(table, column);
    }
    return table;
}

std::string extensionOf(const Path& path)
{
    return lowerCase(path.extension().string());
}

} // namespace

bool isPlainText(const Path& path)
{
    return extensionOf(path) == ".txt";
}

bool isTextFile(const Path& path)
{
    const std::string extension = extensionOf(path);
    return isPlainText(path) || extension == ".jsonl" || extension == ".csv" || extension == ".tsv";
}

std::vector<TextRecord> readTextRecords(const Path& path, bool wantsLabels,
                                        std::vector<std::string>& remarks)
{
    const std::string text = readTextFile(path);
    if (!isPlainText(path)) {
        return about(shown(path), [&] {
            DataTable table = extensionOf(path) == ".jsonl"
                ? readJsonLines(text)
                : readTableOfTexts(text, extensionOf(path) == ".tsv");
            return table.rows.empty()
                ? std::vector<TextRecord>()
                : RecordReader(std::move(table)).read(shown(path.filename()), wantsLabels, remarks);
        });
    }
    std::vector<TextRecord> records;
    std::size_t line = 0;
    for (const std::string_view content : split(text, '\n')) {
        ++line;
        if (!trimmed(content).empty())
            records.emplace_back(TextRecord{.line = line}).texts.emplace_back(trimmed(content));
    }
    return records;
}

} // namespace quantscope
