#include "engine/data/class_folders.h"

#include "engine/data/folder_listing.h"
#include "engine/data/sample_draw.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <set>

namespace quantscope {
namespace {

/// Such as train, Validation, val2017, seg_test, TestSet or fold3.
bool namesSplit(const std::string& name)
{
    static const std::set<std::string_view> splits{
        "train", "training",   "val",   "valid",       "validation", "test",    "testing", "dev",
        "eval",  "evaluation", "calib", "calibration", "holdout",    "heldout", "fold"};
    std::string word = lowerCase(name);
    word.erase(word.find_last_not_of("0123456789_- ") + 1);
    for (const std::string_view ending : {"set", "data", "images"}) {
        if (word.ends_with(ending))
            word.erase(word.size() - ending.size());
    }
    std::ranges::replace(word, '-', '_');
    std::ranges::replace(word, ' ', '_');
    return std::ranges::any_of(split(word, '_'),
                               [](std::string_view part) { return splits.contains(part); });
}

/// The folders that lead to each file.
using FolderChains = std::vector<std::vector<std::string>>;

/// Of the files that lie so deep.
std::set<std::string> folderNamesAt(const FolderChains& chains, std::size_t level)
{
    std::set<std::string> names;
    for (const std::vector<std::string>& chain : chains) {
        if (level < chain.size())
            names.insert(chain[level]);
    }
    return names;
}

/// The first level that is neither splits nor one folder around all the rest.
std::size_t classLevelOf(const FolderChains& chains)
{
    for (std::size_t level = 0;; ++level) {
        const std::set<std::string> names = folderNamesAt(chains, level);
        const bool wraps = names.size() == 1
            && (!classNumberIn(*names.begin()) || folderNamesAt(chains, level + 1).size() > 1)
            && std::ranges::all_of(chains,
                                   [&](const auto& each) { return each.size() > level + 1; });
        if (names.empty() || (!wraps && !std::ranges::all_of(names, namesSplit)))
            return level;
    }
}

std::vector<std::string> emptyFoldersIn(const std::set<Path>& parents,
                                        const std::set<std::string>& used)
{
    std::set<std::string> names;
    for (const Path& parent : parents) {
        for (const Path& entry : entriesOf(parent)) {
            if (isFolder(entry) && !used.contains(entry.filename()) && entriesOf(entry).empty())
                names.insert(entry.filename());
        }
    }
    return {names.begin(), names.end()};
}

/// Returns the places of the files of each class, or else of each folder.
std::vector<std::vector<std::size_t>> placesByClass(const std::vector<Path>& files,
                                                    const std::vector<std::int64_t>& classes)
{
    std::map<Path, std::int64_t> folders;
    std::map<std::int64_t, std::vector<std::size_t>> byNumber;
    for (std::size_t place = 0; place < files.size(); ++place) {
        const std::int64_t number = classes.empty()
            ? folders.try_emplace(files[place].parent_path(), std::ssize(folders)).first->second
            : classes[place];
        byNumber[number].push_back(place);
    }
    std::vector<std::vector<std::size_t>> groups;
    groups.reserve(byNumber.size());
    for (auto& [number, places] : byNumber)
        groups.push_back(std::move(places));
    return groups;
}

} // namespace

Labels labelsBySubfolder(const Path& folder, const std::vector<Path>& files,
                         const std::vector<std::string>& classNames)
{
    FolderChains chains;
    for (const Path& file : files) {
        const Path relative = file.lexically_relative(folder).parent_path();
        chains.emplace_back(relative.begin(), relative.end());
    }
    const std::size_t level = classLevelOf(chains);
    const std::set<std::string> classes = folderNamesAt(chains, level);
    std::vector<std::string> names;
    std::vector<std::string> loose;
    std::set<Path> parents;
    for (std::size_t i = 0; i < files.size(); ++i) {
        if (level >= chains[i].size()) {
            loose.push_back(shown(files[i].lexically_relative(folder)));
            continue;
        }
        names.push_back(chains[i][level]);
        parents.insert(
            std::accumulate(chains[i].begin(), chains[i].begin() + level, folder, std::divides()));
    }
    if (!loose.empty())
        return classes.size() < 2
            ? Labels()
            : Labels::unusable("a picture lies outside the folders of the classes: "
                               + listOf(loose, 3));

    const std::vector<std::string> empty = emptyFoldersIn(parents, classes);
    Labels labels = numberClassFolders(names, classNames, empty);
    if (labels.namesInOrder.empty())
        return labels;
    if (classes.size() == 1)
        return {};
    for (const std::string& name : empty)
        labels.remarks.push_back(
            concat("The subfolder ", inQuotes(name), " is empty, and still counts as a class."));
    // Few expect that a list of names goes unused, or that c10 comes before c2.
    if (!classNames.empty()
        || !std::ranges::is_sorted(labels.namesInOrder, [](const auto& a, const auto& b) {
               return ::strverscmp(a.c_str(), b.c_str()) < 0;
           }))
        remarkOnOrder(labels);
    return labels;
}

std::vector<std::size_t> drawOverClasses(const std::vector<Path>& files,
                                         const std::vector<std::int64_t>& classes)
{
    const std::vector<std::vector<std::size_t>> groups = placesByClass(files, classes);
    std::vector<std::size_t> order;
    std::vector<double> sharesDrawn(files.size());
    for (std::size_t rank = 0; rank < groups.size(); ++rank) {
        const std::vector<std::size_t>& places = groups[drawnPlace(rank, groups.size())];
        const std::size_t count = places.size();
        // Without this shift, classes of one size would all give the files at the same places.
        const std::size_t shift = rank == 0 ? 0 : drawnPlace(rank % count, count);
        for (std::size_t turn = 0; turn < count; ++turn) {
            order.push_back(places[(drawnPlace(turn, count) + shift) % count]);
            sharesDrawn[order.back()] = static_cast<double>(turn) / static_cast<double>(count);
        }
    }
    // The next file comes from the class of which the smallest share has been drawn.
    std::ranges::stable_sort(order, {}, [&](std::size_t place) { return sharesDrawn[place]; });
    return order;
}

} // namespace quantscope
