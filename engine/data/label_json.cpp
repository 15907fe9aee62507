#include "engine/data/label_table.h"
#include "engine/data/text/json_file.h"

#include <algorithm>

namespace quantscope {
namespace {

/// A list gives its only item, or the place of its single 1 among zeros.
std::string cellOfJson(const nlohmann::json& whole)
{
    const nlohmann::json& value = whole.is_array() && whole.size() == 1 ? whole.front() : whole;
    if (value.is_string())
        return value.get<std::string>();
    if (value.is_boolean())
        return value.get<bool>() ? "1" : "0";
    if (!value.is_array())
        return value.is_number() ? value.dump() : "";
    const auto& items = value.get_ref<const nlohmann::json::array_t&>();
    const auto one = std::ranges::find(items, nlohmann::json(1));
    const auto zeros = std::ranges::count(items, nlohmann::json(0));
    return one != items.end() && zeros + 1 == std::ssize(items) ? concat(one - items.begin()) : "";
}

/// Each item is a label, a list of cells, or an object with the keys of the first.
std::vector<CsvRow> rowsOfJsonList(const nlohmann::json& list)
{
    std::vector<CsvRow> rows;
    std::vector<std::string> keys;
    if (!list.empty() && list.front().is_object()) {
        for (const auto& item : list.front().items())
            keys.push_back(item.key());
        constexpr std::size_t mostKeys = 256; // Each becomes a cell of every row.
        if (keys.size() > mostKeys || std::ranges::none_of(keys, isClassHeading))
            throw badInput("its objects must have a key 'label', and at most ", mostKeys, " keys.");
        rows.push_back({.line = 0, .cells = keys});
    }
    for (std::size_t place = 1; const nlohmann::json& item : list) {
        CsvRow& row = rows.emplace_back(CsvRow{.line = place++, .cells = {}});
        for (const std::string& key : keys)
            row.cells.push_back(cellOfJson(partOf(item, key.c_str())));
        if (keys.empty() && !item.is_object()) // A plain value is a range of itself.
            std::ranges::transform(item, std::back_inserter(row.cells), cellOfJson);
        row.cells.resize(std::max<std::size_t>(row.cells.size(), 1));
    }
    return rows;
}

/// Returns a heading and a row for each item of `labels`, with its key, in the order of `text`.
/// `labels` is all of that, or lies under `parent`. An ordered_json would take quadratic time.
std::vector<CsvRow> rowsOfJsonKeys(const nlohmann::json& labels, std::string_view text,
                                   const std::optional<std::string>& parent)
{
    std::vector<CsvRow> rows{{.line = 0, .cells = {"key"}}};
    bool isInside = !parent;
    std::ignore = nlohmann::json::parse(
        text, [&](int level, nlohmann::json::parse_event_t event, const nlohmann::json& key) {
            const bool isKey = event == nlohmann::json::parse_event_t::key;
            if (isKey && isInside && level == (parent ? 2 : 1))
                rows.push_back({.line = rows.size(), .cells = {key.get<std::string>()}});
            else if (isKey && level == 1)
                isInside = key.get<std::string>() == parent;
            return level == 0;
        });
    if (rows.size() != (labels.is_object() ? labels.size() : 0) + 1)
        throw badInput("it has the same key more than once.");
    while (rows.size() <= labels.size())
        rows.push_back({.line = rows.size()});
    return rows;
}

void addJsonColumn(std::vector<CsvRow>& rows, const std::string& name, const nlohmann::json& column)
{
    rows.front().cells.push_back(name);
    for (std::size_t i = 1; i < rows.size(); ++i)
        rows[i].cells.push_back(cellOfJson(
            column.is_array() ? column[i - 1] : partOf(column, rows[i].cells.front().c_str())));
}

/// The labels are the longest list of labels or of objects, since lists of the classes' names are
/// shorter. Each key that holds as many items is a column. Without any, the keys name the samples.
std::vector<CsvRow> rowsOfJsonObject(const nlohmann::json& json, std::string_view text)
{
    std::optional<std::string> key;
    const auto meritOf = [&json](const std::string& each) {
        return std::pair(json[each].size(), -rankOfClassHeading(each).value_or(1));
    };
    for (const auto& [name, value] : json.items()) {
        if (value.is_structured() && !value.empty()
            && (isClassHeading(name) || (value.is_array() && value.front().is_object()))
            && (!key || meritOf(name) > meritOf(*key)))
            key = name;
    }
    const nlohmann::json& labels = key ? json[*key] : json;
    const auto isColumn = [&labels](const nlohmann::json& each) {
        return each.type() == labels.type() && each.size() == labels.size();
    };
    if (labels.is_array()
        && (labels.front().is_object() || std::count_if(json.begin(), json.end(), isColumn) == 1))
        return rowsOfJsonList(labels);
    std::vector<CsvRow> rows = rowsOfJsonKeys(labels, text, key);
    if (!key)
        addJsonColumn(rows, "label", json);
    for (const auto& [name, value] : json.items()) {
        if (key && isColumn(value))
            addJsonColumn(rows, name, value);
    }
    return rows;
}

} // namespace

std::optional<std::vector<CsvRow>> labelRowsIfJson(std::string_view text)
{
    if (text.find_first_of("[{") != 0 || text.find_last_of("]}") != text.size() - 1)
        return std::nullopt;
    if (const auto whole = nlohmann::json::parse(text, nullptr, false); !whole.is_discarded())
        return whole.is_array() ? rowsOfJsonList(whole) : rowsOfJsonObject(whole, text);
    nlohmann::json lines = nlohmann::json::array();
    for (const std::string_view line : split(text, '\n')) {
        if (!trimmed(line).empty()
            && lines.emplace_back(nlohmann::json::parse(line, nullptr, false)).is_discarded())
            throw badInput("it starts as JSON does, but is not valid JSON.");
    }
    return rowsOfJsonList(lines);
}

} // namespace quantscope
