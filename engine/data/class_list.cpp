#include "engine/data/class_list.h"

#include "engine/base/csv.h"
#include "engine/base/error.h"
#include "engine/data/label_rows.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace quantscope {
namespace {

using ClassNames = std::vector<std::string>;

struct NumberedName {
    std::int64_t number = -1; ///< Negative if it has none.
    std::string name;
};

/// Without the quotes around it, and the separators of empty cells after it. A name may be a comma.
std::string bareName(std::string_view text)
{
    text = trimmed(text);
    if (const std::size_t last = text.find_last_not_of(",; \t"); last != std::string_view::npos)
        text = text.substr(0, last + 1);
    if (text.size() > 2 && text.front() == text.back() && text.find_first_of("\"'") == 0)
        text = text.substr(1, text.size() - 2);
    return std::string(text);
}

/// Unset unless the numbers are those from 0 or from 1 on, each once.
std::optional<std::vector<NumberedName>> sortedByNumber(std::vector<NumberedName> names)
{
    std::ranges::sort(names, {}, &NumberedName::number);
    std::int64_t next = !names.empty() && names.front().number == 1 ? 1 : 0;
    for (const NumberedName& each : names) {
        if (each.number != next++)
            return std::nullopt;
    }
    return names;
}

/// Keras lists a synset id and a name for each class.
std::string classNameOfJson(const nlohmann::json& value)
{
    std::string name;
    for (const nlohmann::json& part : value) { // A plain value is a range of itself.
        if (value.is_object() || part.is_structured())
            throw badInput("it is JSON, but neither lists names nor maps class numbers to them.");
        name += concat(name.empty() ? "" : " ",
                       part.is_string() ? part.get<std::string>() : part.dump());
    }
    return name;
}

ClassNames classNamesOfJson(const nlohmann::json& whole)
{
    constexpr std::array keys{"id2label", "classes", "class_names", "names", "labels"};
    const auto* key = std::ranges::find_if(keys, [&whole](const char* each) {
        return whole.contains(each) && whole[each].is_structured();
    });
    const nlohmann::json& json = key == keys.end() ? whole : whole[*key];
    std::vector<NumberedName> names;
    for (const auto& item : json.items()) { // The keys of a list are its places.
        const std::optional<std::int64_t> number = parseInteger(item.key());
        if (json.is_object() && item.value().is_number_integer())
            names.push_back({item.value().get<std::int64_t>(), item.key()});
        else
            names.push_back({number.value_or(-1), classNameOfJson(item.value())});
    }
    const auto sorted = sortedByNumber(std::move(names));
    if (!sorted)
        throw badInput("its classes are not numbered from 0 on, each once.");
    ClassNames result(sorted->size());
    std::ranges::transform(*sorted, result.begin(), &NumberedName::name);
    return result;
}

constexpr std::string_view aroundClassNumber = " \t,;:|";

/// As in "3 dress", "3,dress" or, from a Python dictionary, "{3: 'dress',".
NumberedName withNumberFirst(std::string_view line)
{
    const std::size_t end = std::min(line.find_first_of(aroundClassNumber), line.size());
    const bool isEntry = line.substr(end).starts_with(':');
    const std::size_t start = isEntry && line.starts_with('{') ? 1 : 0;
    std::string_view name = line.substr(std::min(end + 1, line.size()));
    name.remove_suffix(isEntry && name.ends_with('}') ? 1 : 0);
    return {parseInteger(bareName(line.substr(start, end - start))).value_or(-1), bareName(name)};
}

/// As in "dress,3", "dress: 3" or "dress 3". The space is tried last, since it may pad the others.
NumberedName withNumberLast(std::string_view line)
{
    for (const std::string_view separators : {aroundClassNumber.substr(1), aroundClassNumber}) {
        const std::size_t start = line.find_last_of(separators) + 1;
        if (const std::optional<std::int64_t> number = parseInteger(bareName(line.substr(start))))
            return {*number, bareName(line.substr(0, std::max<std::size_t>(start, 1) - 1))};
    }
    return {};
}

/// Unset unless each line has a number and a name of its own, unlike "4 stars" and "5 stars". The
/// first line may be a heading. Numbers that start at 1 stay, since labels may use them.
std::optional<ClassNames> byClassNumbers(const ClassNames& lines,
                                         NumberedName (*read)(std::string_view))
{
    std::vector<NumberedName> names;
    std::set<std::string> different;
    for (const std::string& line : lines) {
        const std::string_view cells(line.data(), line.find_last_not_of(",;") + 1);
        const NumberedName each = read(cells);
        if (line.empty() || (each.number < 0 && &line == lines.data()))
            continue;
        different.insert(names.emplace_back(each).name);
    }
    const auto sorted = sortedByNumber(std::move(names));
    // Real lists repeat a few names, as ImageNet does "crane".
    if (!sorted || sorted->size() < 2 || different.contains("")
        || 10 * different.size() < 9 * sorted->size())
        return std::nullopt;
    const bool isFromOne = sorted->front().number == 1;
    // In "background", "1 cat", "2 dog", the first line is a class.
    if (isFromOne && read(lines.front()).number < 0
        && lines.front().find_first_of(aroundClassNumber) == std::string::npos)
        return std::nullopt;
    ClassNames result;
    for (const auto& [number, name] : *sorted)
        result.push_back(isFromOne ? concat(number, ' ', name) : name);
    return result;
}

/// Without comments, Excel's `sep=` line, and blank lines at the end or between all the others.
/// Any other blank line may stand for a class that has no name.
ClassNames linesOfClassList(std::string_view text)
{
    ClassNames lines;
    for (const std::string_view line : split(text, '\n')) {
        if (!trimmed(line).starts_with("# ") && !lowerCase(bareName(line)).starts_with("sep="))
            lines.emplace_back(trimmed(line));
    }
    while (!lines.empty() && lines.back().empty())
        lines.pop_back();
    if (std::ranges::all_of(lines, [&lines](const std::string& line) {
            return line.empty() == ((&line - lines.data()) % 2 == 1);
        }))
        std::erase(lines, "");
    return lines;
}

/// A class may well be called "y" or "target".
bool headsClassList(const std::string& line)
{
    const std::string word = lowerCase(line);
    return word == "name" || word == "names"
        || (isClassHeading(word) && !word.starts_with('y') && !word.starts_with("target"));
}

} // namespace

ClassNames parseClassList(std::string_view text)
{
    if (const auto json = nlohmann::json::parse(text, nullptr, false); json.is_structured())
        return classNamesOfJson(json);
    ClassNames lines = linesOfClassList(text);
    for (const auto read : {withNumberFirst, withNumberLast}) {
        if (std::optional<ClassNames> names = byClassNumbers(lines, read))
            return *std::move(names);
    }
    if (lines.size() == 1) {
        if (const std::vector<CsvRow> rows = readCsv(lines.front(), ','); !rows.empty())
            return rows.front().cells;
    }
    std::ranges::transform(lines, lines.begin(), bareName);
    if (!lines.empty() && headsClassList(lines.front()))
        lines.erase(lines.begin());
    return lines;
}

} // namespace quantscope
