#include "engine/data/text/text_columns.h"

#include "engine/base/error.h"
#include "engine/data/text/class_column.h"

#include <algorithm>
#include <array>
#include <set>
#include <span>

namespace quantscope {
namespace {

// Each list of names has spaces between them, and the better names first.
constexpr std::string_view textNames = "text sentence content prompt review query question";
constexpr std::string_view chatNames =
    "messages conversations conversation chat dialog dialogue turns";
constexpr std::string_view systemNames = "system system_prompt";

/// Columns that are read together. One name of `first` and one of `last` must be there.
struct NamedLayout {
    std::string_view first;
    std::string_view middle;
    std::string_view last;
    bool isPair = false;
};

constexpr std::array namedPairs{
    NamedLayout{.first = "text", .last = "text_pair", .isPair = true},
    NamedLayout{
        .first = "sentence1 sentence_1 sentence_a sent1 text1 text_1 text_a question1 premise",
        .last = "sentence2 sentence_2 sentence_b sent2 text2 text_2 text_b question2 hypothesis",
        .isPair = true},
    NamedLayout{
        .first = "query question anchor claim",
        .last = "passage context document doc paragraph sentence positive evidence text content",
        .isPair = true}};

constexpr std::array namedExchanges{
    NamedLayout{.first = "instruction",
                .middle = "input context",
                .last = "output response completion answer"},
    NamedLayout{.first = "prompt", .last = "completion response output answer chosen"},
    NamedLayout{.first = "query question", .last = "answer", .isPair = true},
    NamedLayout{.first = "input query question", .last = "output response completion"},
    NamedLayout{.first = "instruction", .last = "input context"}};

bool spells(std::string_view cell, std::string_view name)
{
    return cell.size() == name.size() && lowerCase(cell) == name;
}

bool isAmong(std::string_view cell, std::string_view names)
{
    return std::ranges::any_of(split(names, ' '),
                               [cell](std::string_view name) { return spells(cell, name); });
}

std::optional<std::size_t> columnNamed(const std::vector<std::string>& headings,
                                       std::string_view names)
{
    for (const std::string_view name : split(names, ' ')) {
        const auto found = std::ranges::find_if(
            headings, [name](const std::string& heading) { return spells(heading, name); });
        if (!name.empty() && found != headings.end())
            return found - headings.begin();
    }
    return std::nullopt;
}

void addNamedLayouts(const std::vector<std::string>& headings, std::span<const NamedLayout> named,
                     std::vector<TextLayout>& layouts)
{
    for (const auto& [first, middle, last, isPair] : named) {
        if (!columnNamed(headings, first) || !columnNamed(headings, last))
            continue;
        TextLayout& layout = layouts.emplace_back(TextLayout{.isPair = isPair});
        for (const std::string_view names : {isPair ? "" : systemNames, first, middle, last}) {
            if (const std::optional<std::size_t> column = columnNamed(headings, names))
                layout.columns.push_back(*column);
        }
    }
}

bool namesId(std::string_view heading)
{
    const std::string_view word = heading.substr(heading.find_last_of("_-. ") + 1);
    return isAmong(word, "id ids idx uid uuid guid qid pid docid key hash url")
        || word.ends_with("Id") || word.ends_with("ID");
}

/// Says whether it has neither spaces nor letters of scripts that need none.
bool isOneToken(const std::string& cell)
{
    return std::ranges::all_of(cell, [](unsigned char c) { return c > ' ' && c < 127; });
}

std::optional<DataTable::List> listKindOf(const DataTable& table, std::size_t column)
{
    const auto found = table.lists.find(column);
    return found != table.lists.end() ? std::optional(found->second) : std::nullopt;
}

bool holdsText(const DataTable& table, std::size_t column)
{
    return listKindOf(table, column).value_or(DataTable::List::Texts) >= DataTable::List::Texts;
}

/// Returns the only column that holds words, where no heading says which is the text.
std::size_t soleWordyColumn(const DataTable& table)
{
    std::set<std::size_t> wordy;
    bool hasPhrases = false;
    for (const CsvRow& row : table.rows) {
        for (std::size_t i = 0; i < row.cells.size(); ++i) {
            if (holdsWords(table, row, i) && !isClassHeading(cellOf(table.headings, i))) {
                wordy.insert(i);
                hasPhrases |= !isOneToken(row.cells[i]);
            }
        }
    }
    // Single words beside a list, such as a source's name beside token ids, only describe it.
    if (wordy.size() == 1 && holdsText(table, *wordy.begin())
        && (hasPhrases || table.lists.empty()))
        return *wordy.begin();
    if (wordy.size() < 2)
        throw badInput(
            "none of its columns or keys holds text or a chat. Name the one to use 'text'.");
    throw badInput(wordy.size(),
                   " of its columns or keys hold words. Name the one to use 'text', and the second "
                   "of a pair 'text_pair'.");
}

void addChatLayouts(const DataTable& table, bool areNamed, std::vector<TextLayout>& layouts)
{
    for (const auto& [column, kind] : table.lists) {
        if (kind != DataTable::List::Chat || namesChat(table.headings[column]) != areNamed)
            continue;
        TextLayout& layout = layouts.emplace_back();
        if (const std::optional<std::size_t> system = columnNamed(table.headings, systemNames))
            layout.columns.push_back(*system);
        layout.columns.push_back(column);
    }
}

} // namespace

bool namesChat(std::string_view heading)
{
    return isAmong(heading, chatNames);
}

bool namesSpeaker(std::string_view key)
{
    return isAmong(key, "role from speaker author human user");
}

bool namesTurnText(std::string_view key)
{
    return isAmong(key, "content value text parts message utterance human assistant gpt");
}

bool holdsWords(const DataTable& table, const CsvRow& row, std::size_t column)
{
    const std::string& cell = cellOf(row.cells, column);
    if (trimmed(cell).empty() || parseReal(cell))
        return false;
    const bool isId = namesId(cellOf(table.headings, column))
        || (row.cells.size() > 1 && cell.find_first_of("0123456789") != std::string::npos);
    return !isId || !isOneToken(cell);
}

bool areKnownHeadings(const std::vector<std::string>& cells)
{
    std::vector<TextLayout> layouts;
    addNamedLayouts(cells, namedPairs, layouts);
    addNamedLayouts(cells, namedExchanges, layouts);
    return !layouts.empty() || columnNamed(cells, textNames)
        || std::ranges::any_of(
            cells, [](const std::string& cell) { return rankOfClassHeading(cell).value_or(2) < 2; })
        || columnNamed(cells, "messages conversations id");
}

std::vector<TextLayout> layoutsOf(const DataTable& table)
{
    std::vector<std::string> headings = table.headings;
    for (std::size_t column = 0; column < headings.size(); ++column) {
        if (!holdsText(table, column))
            headings[column].clear();
    }
    std::vector<TextLayout> layouts;
    addNamedLayouts(headings, namedPairs, layouts);
    // Beside a chat, this key holds what the chat's template has made of it.
    if (const std::optional<std::size_t> column = columnNamed(headings, "text"))
        layouts.push_back({.columns = {*column}});
    addChatLayouts(table, true, layouts);
    addNamedLayouts(headings, namedExchanges, layouts);
    addChatLayouts(table, false, layouts);
    if (std::ranges::count_if(
            headings, [](const std::string& heading) { return isAmong(heading, textNames); })
        == 1)
        layouts.push_back({.columns = {columnNamed(headings, textNames).value_or(0)}});
    if (layouts.empty())
        layouts.push_back({.columns = {soleWordyColumn(table)}});
    layouts.resize(table.isJson ? layouts.size() : 1);
    return layouts;
}

std::optional<std::size_t> labelColumnOf(const DataTable& table, const TextLayout& layout)
{
    // pandas numbers the columns that have no names.
    const bool isHeaded = !table.headings.empty() && !spellsNumber(table.headings.back());
    if (isHeaded || table.rows.front().cells.size() != 2)
        return headedClassColumn(table);
    // Cells that all differ count the rows.
    const std::size_t other = 1 - layout.columns.front();
    return varietyOf(table, other, other) < table.rows.size() ? std::optional(other) : std::nullopt;
}

} // namespace quantscope
