#include "engine/data/class_numbers.h"

#include "engine/data/input_matching.h"

#include <algorithm>
#include <array>
#include <map>

namespace quantscope {
namespace {

std::string looseSpelling(std::string_view name)
{
    std::string text = lowerCase(trimmed(name));
    std::ranges::replace(text, '_', ' ');
    return text;
}

constexpr std::size_t imageNetClasses = 1000;

/// A WordNet id, such as n01440764.
bool isSynset(std::string_view word)
{
    return word.size() == 9 && word.front() == 'n' && parseInteger(word.substr(1));
}

/// Maps the spellings of a model's class names to their numbers, from the strictest spelling to the
/// loosest. A number is unset where lines share a spelling.
using ClassIndex = std::array<std::map<std::string, std::optional<std::int64_t>>, 4>;

/// A line such as "n01440764 tench, Tinca tinca" is found by all of it or by any of its three
/// parts, in any letter case and with underscores for spaces. The class's own number may follow,
/// since the name in a list's "dress 3" may include it.
ClassIndex indexOfClasses(const std::vector<std::string>& classNames)
{
    ClassIndex index;
    const auto firstWordOf = [](std::string_view line) {
        return line.substr(0, line.find_first_of(" \t,;:"));
    };
    const bool countsFromOne = !classNames.empty() && firstWordOf(classNames.front()) == "1";
    for (std::int64_t number = 0; number < std::ssize(classNames); ++number) {
        const auto add = [&](std::size_t level, const std::string& spelling) {
            if (const auto entry = index.at(level).emplace(spelling, number).first;
                entry->second != number)
                entry->second.reset();
        };
        const std::int64_t listedNumber = number + (countsFromOne ? 1 : 0);
        const auto addLoosely = [&](std::size_t level, std::string_view name) {
            add(level, looseSpelling(name));
            add(3, concat(looseSpelling(name), ' ', listedNumber));
        };
        std::string_view line = classNames[number];
        add(0, std::string(line));
        addLoosely(1, line);
        if (const std::string_view first = firstWordOf(line); first.size() < line.size()
            && (isSynset(first) || parseInteger(first) == listedNumber)) {
            add(1, looseSpelling(first));
            line.remove_prefix(first.size() + 1);
            addLoosely(1, line);
        }
        for (const std::string_view part : split(line, ','))
            addLoosely(2, part);
    }
    return index;
}

/// The result is unset unless one line fits best.
std::optional<std::int64_t> classNamed(const ClassIndex& index, const std::string& name)
{
    for (std::size_t level = 0; level < index.size(); ++level) {
        const auto& known = index.at(level);
        if (const auto found = known.find(level == 0 ? name : looseSpelling(name));
            found != known.end())
            return found->second;
    }
    return std::nullopt;
}

/// Numbers below `leastName` are classes whatever the list holds.
Labels numbered(const std::vector<std::string>& names, const std::vector<std::string>& classNames,
                const std::vector<std::string>& absent, std::int64_t leastName)
{
    std::map<std::string, std::int64_t> classes;
    for (const std::string& name : names)
        classes.try_emplace(name);
    const ClassIndex index = indexOfClasses(classNames);
    const auto every = [&classes](const auto& holds) {
        return std::ranges::all_of(classes, [&](const auto& entry) { return holds(entry.first); });
    };
    const bool isNumbered = every([](const auto& name) { return classNumberIn(name).has_value(); })
        && (every([&](const auto& name) { return classNumberIn(name) < leastName; })
            || !every([&](const auto& name) { return classNamed(index, name).has_value(); }));
    std::vector<std::string> unknown;
    for (auto& [name, number] : classes) {
        if (const auto found = isNumbered ? classNumberIn(name) : classNamed(index, name))
            number = *found;
        else
            unknown.push_back(name);
    }
    // The order of the names is only a guess, and a list that has none of them speaks against it.
    // But ImageNet's classes are defined by the order of their WordNet ids.
    const bool goesByOrder =
        classNames.empty() || (classNames.size() == imageNetClasses && every(isSynset));
    if (!unknown.empty() && (unknown.size() < classes.size() || !goesByOrder))
        return Labels::unusable(concat("the model's class names lack ", quotedList(unknown),
                                       ", or have more than one line for it"));

    Labels labels{.listedClasses = isNumbered || !unknown.empty() ? 0 : classNames.size()};
    if (!unknown.empty()) {
        for (const std::string& name : absent)
            classes.try_emplace(name);
        for (auto& [name, number] : classes) {
            number = std::ssize(labels.namesInOrder);
            labels.namesInOrder.push_back(name);
        }
    }
    for (const std::string& name : names)
        labels.numbers.push_back(classes.at(name));
    return labels;
}

} // namespace

Labels Labels::unusable(const std::string& clause)
{
    return {.whyUnusable = clause, .remarks = {concat("The labels are not used: ", clause, '.')}};
}

LabelFacts Labels::facts() const
{
    return {numbers.empty() ? 0 : std::ranges::max(numbers), namesInOrder, whyUnusable,
            listedClasses};
}

Labels numberClasses(const std::vector<std::string>& names,
                     const std::vector<std::string>& classNames)
{
    return numbered(names, classNames, {}, std::ssize(classNames));
}

Labels numberClassFolders(const std::vector<std::string>& names,
                          const std::vector<std::string>& classNames,
                          const std::vector<std::string>& empty)
{
    return numbered(names, classNames, empty, 0);
}

void remarkOnOrder(Labels& labels)
{
    if (!labels.namesInOrder.empty())
        labels.remarks.push_back(
            concat("The classes are numbered in the sorted order of their names: ",
                   listOf(labels.namesInOrder, 4),
                   ". If the model has another order, give it a list with these names."));
}

} // namespace quantscope
