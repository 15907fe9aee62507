#include "engine/data/text/text_records.h"

#include "engine/base/csv.h"
#include "engine/data/text/json_file.h"

#include <algorithm>
#include <set>

namespace quantscope {
namespace {

/// Rows of cells under headings, which may be missing.
struct TextTableRows {
    std::vector<std::string> headings;
    std::vector<CsvRow> rows;

    [[nodiscard]] static const std::string& cellOf(const CsvRow& row, std::size_t column)
    {
        static const std::string blank;
        return column < row.cells.size() ? row.cells[column] : blank;
    }
};

bool namesText(const std::string& heading)
{
    static const std::set<std::string> names{"text",   "sentence", "content", "prompt",
                                             "review", "query",    "question"};
    return names.contains(lowerCase(heading));
}

bool namesLabel(const std::string& heading)
{
    static const std::set<std::string> names{"label",    "labels",   "label_id", "class",
                                             "class_id", "category", "target"};
    return names.contains(lowerCase(heading));
}

bool isNumberCell(const std::string& cell)
{
    return parseReal(cell).has_value();
}

TextTableRows readJsonLines(const std::string& text)
{
    TextTableRows table;
    std::size_t line = 0;
    for (const std::string_view content : split(text, '\n')) {
        ++line;
        if (trimmed(content).empty())
            continue;
        nlohmann::json json = nlohmann::json::parse(content, nullptr, false);
        if (json.is_string())
            json = {{"text", json}};
        if (!json.is_object())
            throw badInput("line ", line, " is not one JSON object or string.");
        CsvRow& row = table.rows.emplace_back(CsvRow{line, {}});
        for (const auto& item : json.items()) {
            const nlohmann::json& value = item.value();
            if (!value.is_string() && !value.is_number())
                continue;
            const std::size_t column =
                std::ranges::find(table.headings, item.key()) - table.headings.begin();
            constexpr std::size_t mostKeys = 256;
            if (column >= mostKeys)
                throw badInput("its lines have more than ", mostKeys, " different keys.");
            if (column == table.headings.size())
                table.headings.push_back(item.key());
            row.cells.resize(std::max(row.cells.size(), column + 1));
            row.cells[column] = value.is_string() ? value.get<std::string>() : value.dump();
        }
    }
    return table;
}

TextTableRows readDelimited(std::string_view text, bool isTabbed)
{
    char separator = isTabbed ? '\t' : ',';
    const std::string_view start = trimmed(text);
    const std::string_view first = start.substr(0, start.find('\n'));
    if (first.size() == 5 && first.starts_with("sep=")) { // As Excel reads it.
        separator = first.back();
        text = start.substr(first.size());
    } else if (!isTabbed) {
        for (const char other : {';', '\t'}) {
            if (std::ranges::count(first, other) > std::ranges::count(first, separator))
                separator = other;
        }
    }
    TextTableRows table{{}, readCsv(text, separator)};
    // A title may stand above the headings.
    const auto end = table.rows.begin() + std::min<std::ptrdiff_t>(5, std::ssize(table.rows));
    auto top = std::find_if(table.rows.begin(), end, [](const CsvRow& row) {
        return std::ranges::any_of(row.cells, namesText)
            || std::ranges::any_of(row.cells, namesLabel);
    });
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
    return table;
}

/// The one that is headed as text, or else the only one that is not numbers.
std::size_t textColumnOf(const TextTableRows& table)
{
    if (std::ranges::count_if(table.headings, namesText) == 1)
        return std::ranges::find_if(table.headings, namesText) - table.headings.begin();
    std::set<std::size_t> wordy;
    for (const CsvRow& row : table.rows) {
        for (std::size_t i = 0; i < row.cells.size(); ++i) {
            if (!row.cells[i].empty() && !isNumberCell(row.cells[i])
                && (i >= table.headings.size() || !namesLabel(table.headings[i])))
                wordy.insert(i);
        }
    }
    if (wordy.size() != 1)
        throw badInput(wordy.size(),
                       " of its columns or keys hold words. Name the one to use 'text'.");
    return *wordy.begin();
}

/// The one that is headed as labels or, of two columns without headings, the other one.
std::optional<std::size_t> labelColumnOf(const TextTableRows& table, std::size_t textColumn)
{
    const auto saysLabel = [](const std::string& heading) {
        return namesLabel(heading) && lowerCase(heading).starts_with("label");
    };
    const bool hasLabel = std::ranges::any_of(table.headings, saysLabel);
    if (const auto found = std::ranges::find_if(table.headings, hasLabel ? +saysLabel : namesLabel);
        found != table.headings.end())
        return found - table.headings.begin();
    if (!table.headings.empty() || table.rows.front().cells.size() != 2)
        return std::nullopt;
    // Numbers that all differ count the rows.
    std::set<std::string> different;
    for (const CsvRow& row : table.rows)
        different.insert(TextTableRows::cellOf(row, 1 - textColumn));
    return different.size() < table.rows.size() ? std::optional(1 - textColumn) : std::nullopt;
}

std::vector<TextRecord> recordsOf(const TextTableRows& table, std::vector<std::string>& remarks)
{
    if (table.rows.empty())
        return {};
    const std::size_t textColumn = textColumnOf(table);
    const std::size_t labelColumn = labelColumnOf(table, textColumn).value_or(SIZE_MAX);
    bool isLabelled = labelColumn != SIZE_MAX;
    const bool isNumbered = std::ranges::any_of(table.rows, [labelColumn](const CsvRow& row) {
        return isNumberCell(TextTableRows::cellOf(row, labelColumn));
    });
    std::vector<TextRecord> records;
    for (const CsvRow& row : table.rows) {
        const std::string& text = TextTableRows::cellOf(row, textColumn);
        if (trimmed(text).empty())
            continue;
        TextRecord& record = records.emplace_back(TextRecord{row.line, text, {}});
        if (!isLabelled)
            continue;
        const std::string& cell = TextTableRows::cellOf(row, labelColumn);
        const double number = parseReal(cell).value_or(-1);
        if (isNumbered ? number >= 0 && number < 0x1p31 && number == std::floor(number)
                       : !cell.empty()) {
            record.label = cell;
            continue;
        }
        remarks.push_back(concat("The labels beside the texts are not used: line ", row.line,
                                 " has ", inQuotes(cell), ", which is no class."));
        isLabelled = false;
        for (TextRecord& earlier : records)
            earlier.label.clear();
    }
    return records;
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

std::vector<TextRecord> readTextRecords(const Path& path, std::vector<std::string>& remarks)
{
    const std::string text = readTextFile(path);
    if (!isPlainText(path)) {
        return about(shown(path), [&] {
            return recordsOf(extensionOf(path) == ".jsonl"
                                 ? readJsonLines(text)
                                 : readDelimited(text, extensionOf(path) == ".tsv"),
                             remarks);
        });
    }
    std::vector<TextRecord> records;
    std::size_t line = 0;
    for (const std::string_view content : split(text, '\n')) {
        ++line;
        if (!trimmed(content).empty())
            records.push_back({line, std::string(trimmed(content)), {}});
    }
    return records;
}

} // namespace quantscope
