#include "engine/data/class_list.h"

#include "engine/base/error.h"
#include "engine/data/text/class_column.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace quantscope {
namespace {

using ClassNames = std::vector<std::string>;

/// Returns the names from the number `first` on, as far as each number has just one.
ClassNames namesFrom(const std::multimap<std::int64_t, std::string>& numbered, std::int64_t first)
{
    ClassNames names;
    for (std::int64_t number = first; numbered.count(number) == 1; ++number)
        names.push_back(numbered.find(number)->second);
    return names;
}

ClassNames parseJsonClassList(const nlohmann::json& whole)
{
    constexpr std::array keys{"id2label", "classes", "class_names", "names", "labels"};
    const auto* key = std::ranges::find_if(keys, [&whole](const char* each) {
        return whole.contains(each) && whole[each].is_structured();
    });
    const nlohmann::json& json = key == keys.end() ? whole : whole[*key];
    for (const int first : {0, 1}) {
        if (ClassNames names = classNamesOfJson(json, first); names.size() == json.size())
            return names;
    }
    throw badInput("it is JSON, but neither lists names nor numbers them from 0 on, each once.");
}

/// Drops the separators of empty cells at the end. A name may be a comma.
std::string_view withoutEmptyCells(std::string_view line)
{
    const std::size_t last = line.find_last_not_of(",; \t");
    return trimmed(last == std::string_view::npos ? line : line.substr(0, last + 1));
}

/// Drops the quotes of a spreadsheet or of Python.
std::string bareName(std::string_view text)
{
    const bool isQuoted =
        text.size() > 2 && text.front() == text.back() && text.find_first_of("\"'") == 0;
    return std::string(isQuoted ? text.substr(1, text.size() - 2) : text);
}

/// Unset unless each row has a number at that end and a name of its own, unlike "4 stars" and
/// "5 stars". Numbers that start at 1 stay, since labels may use them.
std::optional<ClassNames> byClassNumbers(const DataTable& table, bool isNumberFirst,
                                         std::string_view glue)
{
    std::multimap<std::int64_t, std::string> numbered;
    std::set<std::string> different;
    for (const CsvRow& row : table.rows) {
        const std::string& number = isNumberFirst ? row.cells.front() : row.cells.back();
        std::string name;
        for (const std::string& cell : row.cells)
            name += &cell == &number ? "" : concat(name.empty() ? "" : glue, cell);
        if (name.empty() || !classNumberIn(number))
            return std::nullopt;
        numbered.emplace(classNumberIn(number).value_or(0), bareName(name));
        different.insert(name);
    }
    const bool isFromOne = !numbered.contains(0);
    ClassNames names = namesFrom(numbered, isFromOne ? 1 : 0);
    // Real lists repeat a few names, as ImageNet does "crane". In "background", "1 cat", "2 dog",
    // the first line is a class.
    if (names.size() != numbered.size() || names.size() < 2
        || 10 * different.size() < 9 * names.size() || (isFromOne && table.headings.size() == 1))
        return std::nullopt;
    for (std::size_t i = 0; isFromOne && i < names.size(); ++i)
        names[i] = concat(i + 1, ' ', names[i]);
    return names;
}

/// Drops comments, Excel's `sep=` line, and blank lines at the end or between all the others. Any
/// other blank line may stand for a class that has no name.
ClassNames linesOfClassList(std::string_view text)
{
    ClassNames lines;
    for (const std::string_view line : split(text, '\n')) {
        if (!trimmed(line).starts_with("# ") && lowerCase(line).find("sep=") > 1)
            lines.emplace_back(withoutEmptyCells(line));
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

ClassNames classNamesOfJson(const nlohmann::json& json, std::int64_t first)
{
    std::multimap<std::int64_t, std::string> numbered;
    const auto isStructured = [](const nlohmann::json& part) { return part.is_structured(); };
    for (const auto& [key, value] : json.items()) { // The keys of a list are its places.
        if (json.is_object() && value.is_number_integer()) {
            numbered.emplace(value.get<std::int64_t>(), key);
        } else if (!value.is_object() && std::ranges::none_of(value, isStructured)) {
            // Keras lists a synset id and a name. A plain value is a range of itself.
            std::string& name = numbered.emplace(parseInteger(key).value_or(-1), "")->second;
            for (const nlohmann::json& part : value)
                name += concat(name.empty() ? "" : " ",
                               part.is_string() ? part.get<std::string>() : part.dump());
        }
    }
    return namesFrom(numbered, first);
}

ClassNames parseClassList(std::string_view text)
{
    if (const auto json = nlohmann::json::parse(text, nullptr, false); json.is_structured())
        return parseJsonClassList(json);
    ClassNames lines = linesOfClassList(text);
    std::string table;
    for (const std::string& line : lines)
        table += line + '\n';
    if (table.starts_with('{') && table.ends_with("}\n")) // Python prints a dictionary like this.
        table = table.substr(1, table.size() - 3);
    // Names hold commas and spaces too, so only the numbers show which separator is meant.
    for (const std::string_view separator : {"\t", ",", ";", "|", ":", " "}) {
        if (lines.empty() || lines.back().find(separator) == std::string::npos)
            continue;
        const DataTable cells = readDelimited(
            table,
            {.separators = separator, .areKnownHeadings = [](const auto&) { return false; }});
        for (const bool isNumberFirst : {true, false}) {
            if (auto names = byClassNumbers(cells, isNumberFirst, separator == " " ? " " : ", "))
                return *std::move(names);
        }
    }
    if (const auto rows = readCsv(lines.size() == 1 ? table : "", ','); !rows.empty())
        return rows.front().cells;
    std::ranges::transform(lines, lines.begin(), bareName);
    if (!lines.empty() && headsClassList(lines.front()))
        lines.erase(lines.begin());
    return lines;
}

} // namespace quantscope
