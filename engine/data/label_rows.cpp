#include "engine/data/label_rows.h"

#include "engine/base/error.h"
#include "engine/data/class_numbers.h"
#include "engine/data/folder_listing.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace quantscope {
namespace {

constexpr std::size_t mostJsonKeys = 256;

std::string cellOfPlainJson(const nlohmann::json& value)
{
    if (value.is_string())
        return value.get<std::string>();
    if (value.is_boolean())
        return value.get<bool>() ? "1" : "0";
    return value.is_number() ? value.dump() : "";
}

/// A list gives its only item, or the place of its single 1 among zeros.
std::string cellOfJson(const nlohmann::json& value)
{
    if (!value.is_array())
        return cellOfPlainJson(value);
    if (value.size() == 1)
        return cellOfPlainJson(value.front());
    const auto& items = value.get_ref<const nlohmann::json::array_t&>();
    const auto one = std::ranges::find(items, nlohmann::json(1));
    return one != items.end()
            && std::ranges::count(items, nlohmann::json(0)) + 1 == std::ssize(items)
        ? concat(one - items.begin())
        : "";
}

/// Each item is a label, a list of cells, or an object with the keys of the first.
std::vector<CsvRow> rowsOfJsonList(const nlohmann::json& list)
{
    std::vector<CsvRow> rows;
    std::vector<std::string> keys;
    if (!list.empty() && list.front().is_object()) {
        for (const auto& item : list.front().items())
            keys.push_back(item.key());
        if (keys.size() > mostJsonKeys || std::ranges::none_of(keys, isClassHeading))
            throw badInput("its objects must have a key 'label', and at most ", mostJsonKeys,
                           " keys.");
        rows.push_back({0, keys});
    }
    for (std::size_t place = 1; const nlohmann::json& item : list) {
        CsvRow& row = rows.emplace_back(CsvRow{place++, {}});
        for (const std::string& key : keys)
            row.cells.push_back(item.contains(key) ? cellOfJson(item[key]) : "");
        if (keys.empty() && !item.is_object()) {
            for (const nlohmann::json& value : item) // A plain value is a range of itself.
                row.cells.push_back(cellOfJson(value));
        }
        row.cells.resize(std::max<std::size_t>(row.cells.size(), 1));
    }
    return rows;
}

/// The keys of `object`, which lies so deep in `text`, in the order in which they stand there.
std::vector<std::string> keysAsWritten(const nlohmann::json& object, std::string_view text,
                                       int depth)
{
    std::vector<std::string> keys;
    std::set<std::string> seen;
    std::ignore = nlohmann::json::parse(
        text, [&](int level, nlohmann::json::parse_event_t event, const nlohmann::json& parsed) {
            if (level == depth && event == nlohmann::json::parse_event_t::key) {
                if (const auto key = parsed.get<std::string>();
                    object.contains(key) && seen.insert(key).second)
                    keys.push_back(key);
            }
            return level == 0;
        });
    return keys;
}

/// The key of the longest list of labels or of objects. Lists of the classes' names are shorter.
std::optional<std::string> keyOfLabelsIn(const nlohmann::json& json)
{
    std::optional<std::string> best;
    const auto meritOf = [&json](const std::string& key) {
        return std::pair(json[key].size(), -rankOfClassHeading(key));
    };
    for (const auto& item : json.items()) {
        const nlohmann::json& value = item.value();
        const bool holdsLabels = value.is_structured() && !value.empty()
            && (isClassHeading(item.key()) || (value.is_array() && value.front().is_object()));
        if (holdsLabels && (!best || meritOf(item.key()) > meritOf(*best)))
            best = item.key();
    }
    return best;
}

/// Each key that holds as many items as `labels` is a column. pandas keys those items by their ids.
std::vector<CsvRow> rowsOfJsonColumns(const nlohmann::json& json, const nlohmann::json& labels,
                                      std::string_view text)
{
    const std::vector<std::string> ids =
        labels.is_object() ? keysAsWritten(labels, text, 2) : std::vector<std::string>();
    std::vector<CsvRow> rows{{0, {"key"}}};
    for (std::size_t i = 0; i < labels.size(); ++i)
        rows.push_back({i + 1, {labels.is_object() ? ids.at(i) : ""}});
    for (const auto& item : json.items()) {
        const nlohmann::json& column = item.value();
        if (column.type() != labels.type() || column.size() != labels.size())
            continue;
        rows.front().cells.push_back(item.key());
        for (std::size_t i = 0; i < labels.size(); ++i) {
            const bool isMissing = column.is_object() && !column.contains(ids[i]);
            rows[i + 1].cells.push_back(
                isMissing ? "" : cellOfJson(column.is_object() ? column[ids[i]] : column[i]));
        }
    }
    return rows;
}

std::vector<CsvRow> rowsOfJson(const nlohmann::json& json, std::string_view text)
{
    if (json.is_array())
        return rowsOfJsonList(json);
    if (const std::optional<std::string> key = keyOfLabelsIn(json)) {
        const nlohmann::json& labels = json[*key];
        const auto isAsLong = [&labels](const nlohmann::json& each) {
            return each.is_array() && each.size() == labels.size();
        };
        const bool standsAlone = labels.is_array()
            && (labels.front().is_object()
                || std::count_if(json.begin(), json.end(), isAsLong) == 1);
        return standsAlone ? rowsOfJsonList(labels) : rowsOfJsonColumns(json, labels, text);
    }
    std::vector<CsvRow> rows{{0, {"id", "label"}}};
    for (const std::string& key : keysAsWritten(json, text, 1))
        rows.push_back({rows.size(), {key, cellOfJson(json[key])}});
    return rows;
}

/// Unset unless the text is JSON, or lines of it.
std::optional<std::vector<CsvRow>> rowsIfJson(std::string_view text)
{
    if (text.find_first_of("[{") != 0 || text.find_last_of("]}") != text.size() - 1)
        return std::nullopt;
    if (const auto whole = nlohmann::json::parse(text, nullptr, false); !whole.is_discarded())
        return rowsOfJson(whole, text);
    nlohmann::json lines = nlohmann::json::array();
    for (const std::string_view line : split(text, '\n')) {
        if (!trimmed(line).empty()
            && lines.emplace_back(nlohmann::json::parse(line, nullptr, false)).is_discarded())
            throw badInput("it starts as JSON does, but is not valid JSON.");
    }
    return rowsOfJsonList(lines);
}

/// Spaces also stand inside names: of classes, as in "a.png Ankle boot", and of files.
void rejoinNames(std::vector<CsvRow>& rows)
{
    for (CsvRow& row : rows)
        std::erase(row.cells, "");
    const bool isHeaded = !rows.empty() && std::ranges::any_of(rows.front().cells, isClassHeading);
    for (CsvRow& row : std::span(rows).subspan(isHeaded ? 1 : 0)) {
        std::vector<std::string> cells;
        bool isOpen = false;
        for (const std::string& cell : row.cells) {
            const bool isWord = !parseReal(cell);
            if (isOpen && isWord)
                cells.back() += ' ' + cell;
            else
                cells.push_back(cell);
            isOpen = isWord && !namesSampleFile(cell);
        }
        if (!isHeaded || row.cells.size() > rows.front().cells.size())
            row.cells = std::move(cells);
    }
}

std::vector<CsvRow> rowsPartedBy(std::string_view text, char separator)
{
    std::vector<CsvRow> rows = readCsv(text, separator);
    std::erase_if(rows, [](const CsvRow& row) {
        const std::string& first = row.cells.front();
        return first.starts_with('#') || lowerCase(first).starts_with("sep=");
    });
    if (separator == ' ')
        rejoinNames(rows);
    return rows;
}

} // namespace

std::vector<CsvRow> labelRowsOf(std::string_view text)
{
    if (std::optional<std::vector<CsvRow>> rows = rowsIfJson(trimmed(text)))
        return *std::move(rows);
    // Excel puts quotes around the line when it saves the file again.
    if (const std::string start = lowerCase(trimmed(text).substr(0, 6));
        start.find("sep=") == (start.starts_with('"') ? 1 : 0) && start.size() == 6)
        return rowsPartedBy(text, start[start.find('=') + 1]);
    // The first separator that parts most of the rows at the start.
    const std::string_view start = text.substr(0, text.find('\n', std::size_t{1} << 16U));
    for (const char separator : {'\t', ';', ',', ' '}) {
        const std::vector<CsvRow> rows = rowsPartedBy(start, separator);
        if (2 * std::ranges::count_if(rows, [](const CsvRow& row) { return row.cells.size() > 1; })
            > std::ssize(rows))
            return rowsPartedBy(text, separator);
    }
    return rowsPartedBy(text, text.find(';') == std::string_view::npos ? ',' : ';');
}

bool namesSampleFile(const std::string& cell)
{
    return cell.find('.') != std::string::npos
        && (isNamedAsPicture(cell) || hasExtension(cell, {".npy", ".npz", ".wav"}));
}

bool isClassHeading(const std::string& cell)
{
    std::string word = lowerCase(cell);
    for (const std::string_view ending : {"id", "idx", "index", "name", "s", "_", " "}) {
        if (word.ends_with(ending) && word != "class")
            word.erase(word.size() - ending.size());
    }
    constexpr std::array headings{"label", "class", "classe", "target", "category", "synset", "y"};
    return std::ranges::find(headings, word) != headings.end();
}

int rankOfClassHeading(const std::string& heading)
{
    const std::string word = lowerCase(heading);
    if (word.starts_with("label"))
        return 0;
    return word.starts_with('y') ? 2 : 1;
}

} // namespace quantscope
