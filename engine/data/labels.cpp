#include "engine/data/labels.h"

#include "engine/base/error.h"
#include "engine/data/input_matching.h"
#include "engine/data/label_table.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace quantscope {
namespace {

/// Unset for a NumPy file.
std::optional<std::vector<LabelRow>> readTable(const Path& path)
{
    const MappedFile file(path);
    if (file.text().starts_with("\x93NUMPY") || file.text().starts_with("PK\3\4"))
        return std::nullopt;
    return about("The labels " + shown(path), [&] { return parseLabelTable(file.text()); });
}

std::vector<std::int64_t> readArray(const Path& path, std::size_t samples)
{
    const ArrayFile file(path);
    if (file.isArchive() && !file.contains(labelArray))
        throw badInput(shown(path), " has no array named 'labels'. It holds ",
                       quotedList(file.names()), '.');
    ArrayReader array = file.open(labelArray);
    if (elementCount(array.shape()) == 0
        || (samples > 1
            && (array.shape().empty() || std::cmp_not_equal(array.shape()[0], samples))))
        throw badInput(array.subject(), " has the shape ", toString(array.shape()),
                       ", but there must be a label for each of ", countOf(samples, "sample"), '.');
    const Tensor labels = array.readAll();
    return about(array.subject(), [&] { return toVector<std::int64_t>(labels); });
}

std::vector<std::int64_t> byPosition(const Path& path, const std::vector<LabelRow>& rows,
                                     std::size_t samples)
{
    if (rows.size() != samples)
        throw badInput(shown(path), " has ", countOf(rows.size(), "label"),
                       ", but there must be one for each of ", countOf(samples, "sample"), '.');
    std::vector<std::int64_t> labels(samples);
    std::ranges::transform(rows, labels.begin(), &LabelRow::label);
    return labels;
}

/// The label under each cell and under the file name in it; unset where rows disagree.
std::unordered_map<std::string, std::optional<std::int64_t>> byName(
    const std::vector<LabelRow>& rows)
{
    std::unordered_map<std::string, std::optional<std::int64_t>> labels;
    for (const LabelRow& row : rows) {
        for (std::string key : row.keys) {
            std::ranges::replace(key, '\\', '/');
            for (const std::string& name :
                 {Path(key).lexically_normal().string(), Path(key).filename().string()}) {
                if (const auto [entry, isNew] = labels.emplace(name, row.label);
                    entry->second != row.label)
                    entry->second.reset();
            }
        }
    }
    return labels;
}

} // namespace

std::vector<std::int64_t> readLabels(const Path& path, std::size_t samples)
{
    const std::optional<std::vector<LabelRow>> rows = readTable(path);
    return rows ? byPosition(path, *rows, samples) : readArray(path, samples);
}

std::vector<std::int64_t> readLabelsFor(const Path& path, const Path& folder,
                                        const std::vector<Path>& files)
{
    const std::optional<std::vector<LabelRow>> rows = readTable(path);
    if (!rows)
        return readArray(path, files.size());
    const auto known = byName(*rows);
    std::vector<std::int64_t> labels;
    std::vector<std::string> missing;
    for (const Path& file : files) {
        const Path relative = file.lexically_relative(folder);
        const std::array names{relative.string(), file.filename().string(), file.stem().string()};
        const auto* name = std::ranges::find_if(
            names, [&](const std::string& each) { return known.contains(each); });
        if (const std::optional<std::int64_t> label =
                name == names.end() ? std::nullopt : known.at(*name))
            labels.push_back(*label);
        else
            missing.push_back(shown(relative));
    }
    // Rows that name no file at all, and hold only numbers, go by position.
    const auto isNumber = [](const std::string& cell) { return parseReal(cell).has_value(); };
    if (labels.empty() && std::ranges::all_of(rows->front().keys, isNumber))
        return byPosition(path, *rows, files.size());
    if (!missing.empty())
        throw badInput(shown(path), " has no label, or more than one, for ", listOf(missing, 3),
                       std::ranges::any_of(missing.front(), [](unsigned char c) { return c > 127; })
                           ? ". Such a name is found only if the file is saved as UTF-8."
                           : ".");
    return labels;
}

} // namespace quantscope
