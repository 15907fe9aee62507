#include "engine/data/text/text_records.h"

#include "engine/base/error.h"
#include "engine/data/text/text_columns.h"
#include "engine/data/text/unicode.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace quantscope {
namespace {

/// Takes the texts out of a table's rows, and keeps account of what it leaves behind.
class RecordReader {
public:
    RecordReader(TextTable table, bool wantsLabels)
        : m_table(std::move(table))
        , m_layouts(layoutsOf(m_table))
        , m_labelColumn(wantsLabels ? labelColumnOf(m_table, m_layouts.front()).value_or(SIZE_MAX)
                                    : SIZE_MAX)
    {
    }

    std::vector<TextRecord> read(const std::string& file, std::vector<std::string>& remarks) &&
    {
        std::vector<TextRecord> records;
        for (CsvRow& row : m_table.rows) {
            TextRecord record{.line = row.line,
                              .texts = takeTexts(row),
                              .label = TextTable::cellOf(row, m_labelColumn)};
            for (std::size_t column = 0; column < row.cells.size(); ++column) {
                if (column != m_labelColumn && holdsWords(m_table, row, column))
                    m_unused.insert(column);
            }
            if (!record.texts.empty())
                records.push_back(std::move(record));
        }
        if (m_labelColumn != SIZE_MAX)
            checkLabels(records, remarks);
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
            return !trimmed(TextTable::cellOf(row, column)).empty();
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

    static void checkLabels(std::vector<TextRecord>& records, std::vector<std::string>& remarks)
    {
        const bool isNumbered = std::ranges::any_of(
            records, [](const TextRecord& record) { return parseReal(record.label).has_value(); });
        const auto odd = std::ranges::find_if_not(records, [isNumbered](const TextRecord& record) {
            const double number = parseReal(record.label).value_or(-1);
            return isNumbered ? number >= 0 && number < 0x1p31 && number == std::floor(number)
                              : !record.label.empty();
        });
        if (odd == records.end())
            return;
        remarks.push_back(concat("The labels beside the texts are not used: line ", odd->line,
                                 " has ", inQuotes(odd->label), ", which is no class."));
        for (TextRecord& record : records)
            record.label.clear();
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

    TextTable m_table;
    std::vector<TextLayout> m_layouts;
    std::size_t m_labelColumn; ///< SIZE_MAX if there is none.
    std::set<std::size_t> m_unused;
    std::set<std::size_t> m_joined;
};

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
            TextTable table = extensionOf(path) == ".jsonl"
                ? readJsonLines(text)
                : readDelimited(text, extensionOf(path) == ".tsv");
            return table.rows.empty()
                ? std::vector<TextRecord>()
                : RecordReader(std::move(table), wantsLabels).read(shown(path.filename()), remarks);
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
