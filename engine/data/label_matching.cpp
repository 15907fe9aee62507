#include "engine/base/error.h"
#include "engine/data/label_table.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <unordered_map>
#include <utility>

namespace quantscope {
namespace {

/// Says whether the first row could be an unknown heading: its class is a name that no other has.
bool startsWithOddRow(const LabelTable& table)
{
    const auto isSame = [&](const CsvRow& row) {
        return row.cells[table.classColumn] == table.labelAt(0);
    };
    return table.headings.empty() && !mostly(table, table.classColumn, spellsNumber)
        && std::ranges::count_if(table.rows, isSame) == 1;
}

/// Returns the number in each id such as 17 or sample_17, and -1 for any other cell.
std::vector<std::int64_t> idsIn(const LabelTable& table, std::size_t column)
{
    std::vector<std::int64_t> ids;
    ids.reserve(table.rows.size());
    for (const CsvRow& row : table.rows) {
        const std::string& cell = cellOf(row.cells, column);
        const std::size_t start = spellsNumber(cell) ? 0 : cell.find_last_not_of("0123456789") + 1;
        ids.push_back(classNumberIn(cell.substr(start)).value_or(-1));
    }
    return ids;
}

enum class IdOrder { InOrderOrNoIds, SampleNumbers, OtherNumbers };

IdOrder orderOfIds(std::vector<std::int64_t> ids)
{
    const bool isInOrder = std::ranges::is_sorted(ids);
    std::ranges::sort(ids);
    if (isInOrder || ids.front() < 0 || std::ranges::adjacent_find(ids) != ids.end())
        return IdOrder::InOrderOrNoIds;
    return ids.front() <= 1 && ids.back() - ids.front() + 1 == std::ssize(ids)
        ? IdOrder::SampleNumbers
        : IdOrder::OtherNumbers;
}

/// Returns the one that is headed so, one that numbers the samples out of order, or else the first.
std::optional<std::size_t> idColumnOf(const LabelTable& table)
{
    constexpr std::array headings{"id",  "index",     "idx",      "sample",
                                  "row", "sample_id", "image_id", "imageid"};
    std::optional<std::size_t> shuffled;
    for (std::size_t i = 0; i < std::min(table.rows.front().cells.size(), mostTableColumns); ++i) {
        if (i == table.classColumn)
            continue;
        const bool isShuffled = orderOfIds(idsIn(table, i)) == IdOrder::SampleNumbers;
        if (std::ranges::count(headings, lowerCase(cellOf(table.headings, i))) > 0
            && (isShuffled || mostly(table, i, spellsNumber)))
            return i;
        if (isShuffled && !shuffled)
            shuffled = i;
    }
    return shuffled || table.classColumn == 0 || !mostly(table, 0, spellsNumber) ? shuffled : 0;
}

MatchedRows matchByPosition(LabelTable& table, const Path& path, std::size_t samples)
{
    std::vector<CsvRow>& rows = table.rows;
    if (rows.size() == samples + 1 && samples > 0 && startsWithOddRow(table))
        rows.erase(rows.begin());
    if (rows.size() != samples)
        throw badInput(shown(path), " has ", countOf(rows.size(), "label"),
                       ", but there must be one for each of ", countOf(samples, "sample"), '.',
                       table.headingLine > 0 && rows.size() + 1 == samples
                           ? concat(" Line ", table.headingLine,
                                    " holds no class, and was read as the heading.")
                           : "");
    const std::vector<std::int64_t> ids = idsIn(table, idColumnOf(table).value_or(SIZE_MAX));
    const IdOrder order = orderOfIds(ids);
    if (order == IdOrder::OtherNumbers)
        throw badInput("The ids in ", shown(path),
                       " are out of order, and are not the numbers of the ",
                       countOf(samples, "sample"),
                       ". Put the rows in the order of the samples, and remove the ids.");
    std::vector<std::size_t> places(samples);
    std::iota(places.begin(), places.end(), 0);
    if (order == IdOrder::SampleNumbers)
        std::ranges::sort(places, {}, [&ids](std::size_t place) { return ids[place]; });
    return {.places = std::move(places), .areReorderedByIds = order == IdOrder::SampleNumbers};
}

/// Returns "a/b/c.png", "b/c.png" and "c.png". A number is spelled without its leading zeros.
std::vector<std::string> endingsOfPath(std::string path)
{
    if (const std::optional<std::int64_t> number = parseInteger(path))
        return {std::to_string(*number)};
    std::ranges::replace(path, '\\', '/');
    constexpr std::size_t mostParts = 10;
    std::vector<std::string> endings;
    for (std::size_t slash = path.size();
         slash != std::string::npos && slash > 0 && endings.size() < mostParts;) {
        slash = path.rfind('/', slash - 1);
        endings.insert(endings.begin(), path.substr(slash + 1));
    }
    return endings;
}

constexpr std::size_t noLabelRow = SIZE_MAX;

/// Returns the row that names each file in that column; `noLabelRow` if none does, or rows
/// disagree.
std::vector<std::size_t> rowsNaming(const std::vector<Path>& files, const LabelTable& table,
                                    std::size_t column)
{
    std::unordered_map<std::string, std::size_t> known;
    for (std::size_t i = 0; i < table.rows.size(); ++i) {
        for (const std::string& name : endingsOfPath(cellOf(table.rows[i].cells, column))) {
            std::size_t& place = known.try_emplace(name, i).first->second;
            if (place != noLabelRow && table.labelAt(place) != table.labelAt(i))
                place = noLabelRow;
        }
    }
    std::vector<std::size_t> places;
    for (const Path& file : files) {
        std::vector<std::string> names;
        for (const Path& spelling : {file, file.parent_path() / file.stem(), file.stem()})
            std::ranges::copy(endingsOfPath(spelling), std::back_inserter(names));
        const auto name = std::ranges::find_if(
            names, [&known](const std::string& each) { return known.contains(each); });
        places.push_back(name == names.end() ? noLabelRow : known.at(*name));
    }
    return places;
}

/// Goes by the column that names the most files.
std::vector<std::size_t> rowsNaming(const std::vector<Path>& files, const LabelTable& table)
{
    const std::vector<std::string>& cells = table.rows.back().cells;
    const std::optional<std::size_t> idColumn = idColumnOf(table);
    std::vector<std::size_t> best(files.size(), noLabelRow);
    std::tuple leastDoubt(std::ssize(files), false, false);
    for (std::size_t i = 0; i < std::min(cells.size(), mostTableColumns); ++i) {
        if (i == table.classColumn)
            continue;
        std::vector<std::size_t> places = rowsNaming(files, table, i);
        // A file's name says more than an id, and that more than a number that counts the rows.
        const std::tuple doubt(std::ranges::count(places, noLabelRow), spellsNumber(cells[i]),
                               i != idColumn);
        if (doubt < leastDoubt) {
            leastDoubt = doubt;
            best = std::move(places);
        }
    }
    return best;
}

/// Says whether the rows seem meant to name files. Numbers and words that recur do not.
bool namesSamples(const LabelTable& table)
{
    const std::vector<std::string>& cells = table.rows.back().cells;
    for (std::size_t i = 0; i < std::min(cells.size(), mostTableColumns); ++i) {
        const auto isSame = [&](const CsvRow& row) { return cellOf(row.cells, i) == cells[i]; };
        if (i != table.classColumn && !cells[i].empty() && !spellsNumber(cells[i])
            && (namesSampleFile(cells[i]) || std::ranges::count_if(table.rows, isSame) == 1))
            return true;
    }
    return false;
}

} // namespace

MatchedRows matchRows(LabelTable& table, const Path& path, std::size_t samples,
                      const std::vector<Path>& files)
{
    if (files.empty())
        return matchByPosition(table, path, samples);
    std::vector<std::size_t> places = rowsNaming(files, table);
    if (table.rows.size() > 1 && startsWithOddRow(table) && std::ranges::count(places, 0) == 0
        && namesSamples(table)) {
        table.rows.erase(table.rows.begin());
        places = rowsNaming(files, table);
    }
    std::vector<std::string> missing;
    for (std::size_t i = 0; i < files.size(); ++i) {
        if (places[i] == noLabelRow)
            missing.push_back(shown(files[i]));
    }
    if (missing.empty())
        return {.places = std::move(places)};
    if (missing.size() == files.size() && !namesSamples(table))
        return matchByPosition(table, path, samples);
    throw badInput(shown(path), " has no label, or more than one, for ", listOf(missing, 3), '.');
}

} // namespace quantscope
