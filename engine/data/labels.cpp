#include "engine/data/labels.h"

#include "engine/base/while_unchanged.h"
#include "engine/data/input_matching.h"
#include "engine/data/label_rows.h"
#include "engine/data/label_table.h"
#include "engine/data/text/unicode.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <utility>

namespace quantscope {
namespace {

constexpr std::size_t mostLabels = std::size_t{1} << 24U;
constexpr std::uint64_t mostLabelTextBytes = 256'000'000;

/// The first is sure to mean labels. The others may also be the targets of another task.
constexpr std::array labelArrays{"labels", "label", "y", "targets", "target"};

/// Empty if there is none.
std::string labelArrayIn(const ArrayFile& file, const std::vector<ValueInfo>& inputs)
{
    for (const char* wanted : labelArrays) {
        for (const std::string& name : file.names()) {
            if (lowerCase(name) == wanted
                && std::ranges::count(inputs, name, &ValueInfo::name) == 0)
                return name;
        }
    }
    return {};
}

std::vector<std::string> numbersBelow(std::size_t count)
{
    std::vector<std::string> numbers(count);
    for (std::size_t i = 0; i < count; ++i)
        numbers[i] = std::to_string(i);
    return numbers;
}

/// Unset unless each row of `width` values is a single 1 among zeros.
std::optional<Labels> fromOneHot(std::span<const double> values, std::size_t width)
{
    Labels labels;
    for (; !values.empty(); values = values.subspan(width)) {
        const std::span<const double> row = values.first(width);
        const auto one = std::ranges::find(row, 1);
        if (one == row.end() || std::cmp_not_equal(std::ranges::count(row, 0) + 1, width))
            return std::nullopt;
        labels.numbers.push_back(one - row.begin());
    }
    labels.namesInOrder = numbersBelow(width);
    return labels;
}

Labels readLabelArray(ArrayReader array, std::size_t samples,
                      const std::vector<std::string>& classNames)
{
    const Shape shape = array.shape();
    const std::size_t count = elementCount(shape);
    if (count == 0 || (samples > 1 && (shape.empty() || std::cmp_not_equal(shape[0], samples))))
        throw badInput(array.subject(), " has the shape ", toString(shape),
                       ", but there must be a label for each of ", countOf(samples, "sample"), '.');
    if (count > mostLabels)
        throw badInput(array.subject(), " has the shape ", toString(shape),
                       ", and the limit for labels is ", mostLabels, " values.");
    const Tensor tensor = array.readAll();
    if (tensor.dtype() == DType::String) {
        Labels labels = numberClasses({tensor.texts().begin(), tensor.texts().end()}, classNames);
        remarkOnOrder(labels);
        return labels;
    }
    const std::vector<double> values = toVector<double>(tensor);
    if (shape.size() > 1 && shape.back() > 1) {
        if (std::optional<Labels> labels = fromOneHot(values, shape.back()))
            return *std::move(labels);
    }
    Labels labels;
    for (const double value : values) {
        if (value != std::floor(value) || std::abs(value) > 0x1p53)
            throw badInput(array.subject(), " holds ", formatBrief(value),
                           ", which is no class number.");
        labels.numbers.push_back(static_cast<std::int64_t>(value));
    }
    return labels;
}

Labels requireUsable(Labels labels, const Path& path)
{
    if (!labels.whyUnusable.empty())
        throw badInput("The labels ", shown(path), " cannot be used: ", labels.whyUnusable, '.');
    return labels;
}

Labels readLabelArrayFile(const DataSpec& spec, std::size_t samples)
{
    const ArrayFile file(spec.labels);
    const std::string name = labelArrayIn(file, {});
    if (file.isArchive() && name.empty())
        throw badInput(shown(spec.labels), " has no array named 'labels'. It holds ",
                       quotedList(file.names()), '.');
    return requireUsable(readLabelArray(file.open(name), samples, spec.classNames), spec.labels);
}

/// Unset for a NumPy file.
std::optional<LabelTable> readTable(const Path& path)
{
    const MappedFile file(path);
    const std::string_view text = file.text();
    if (text.starts_with("\x93NUMPY") || text.starts_with("PK\3\4"))
        return std::nullopt;
    if (text.size() > mostLabelTextBytes)
        throw badInput(shown(path), " is larger than the ", formatBytes(mostLabelTextBytes),
                       " that a text file may have.");
    const bool isUtf16 = text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff");
    return whileUnchanged(file.stamp(), [&] {
        return about("The labels " + shown(path),
                     [&] { return parseLabelTable(isUtf16 ? readTextFile(path) : text); });
    });
}

/// The labels of the rows at `places`. All the rows count towards the order of the names.
Labels labelsOfRows(const LabelTable& table, const std::vector<std::size_t>& places,
                    const DataSpec& spec)
{
    std::vector<std::string> names(table.rows.size());
    std::ranges::transform(table.rows, names.begin(), &LabelRow::label);
    Labels labels = requireUsable(
        numberClasses(names,
                      table.oneHotColumns.empty() ? spec.classNames : std::vector<std::string>()),
        spec.labels);
    remarkOnOrder(labels);
    const Labels columns = numberClasses(table.oneHotColumns, spec.classNames);
    // Headings such as 'class_0' give their own order. That of other names may be the alphabet's.
    if (!table.oneHotColumns.empty() && !table.oneHotColumns.front().ends_with('0')
        && !table.oneHotColumns.front().ends_with('1'))
        requireUsable(columns, spec.labels);
    if (!columns.numbers.empty() && columns.namesInOrder.empty()
        && !classNumberIn(table.oneHotColumns.front())) {
        for (std::int64_t& number : labels.numbers)
            number = columns.numbers[number];
        labels.listedClasses = columns.listedClasses;
    } else if (!table.oneHotColumns.empty()) {
        labels.namesInOrder = table.oneHotColumns;
    }
    std::vector<std::int64_t> numbers(places.size());
    std::ranges::transform(places, numbers.begin(),
                           [&labels](std::size_t place) { return labels.numbers[place]; });
    labels.numbers = std::move(numbers);
    return labels;
}

/// Whether the first row's class could be a heading, and is no other row's.
bool startsWithOddRow(const LabelTable& table)
{
    return table.mayStartWithHeading
        && std::ranges::count(table.rows, table.rows.front().label, &LabelRow::label) == 1;
}

/// In the order of the rows, or of their ids if those are the numbers of the samples.
Labels byPosition(LabelTable table, const DataSpec& spec, std::size_t samples)
{
    std::vector<LabelRow>& rows = table.rows;
    if (rows.size() == samples + 1 && startsWithOddRow(table))
        rows.erase(rows.begin());
    if (rows.size() != samples || rows.empty())
        throw badInput(shown(spec.labels), " has ", countOf(rows.size(), "label"),
                       ", but there must be one for each of ", countOf(samples, "sample"), '.',
                       table.headingLine > 0 && rows.size() + 1 == samples
                           ? concat(" Line ", table.headingLine,
                                    " holds no class, and was read as the heading.")
                           : "");
    std::vector<std::size_t> places(samples);
    std::iota(places.begin(), places.end(), 0);
    const auto idAt = [&rows](std::size_t place) { return rows[place].id.value_or(-1); };
    std::vector<std::size_t> byId = places;
    std::ranges::stable_sort(byId, {}, idAt);
    if (byId == places || idAt(byId.front()) < 0
        || std::ranges::adjacent_find(byId, {}, idAt) != byId.end())
        return labelsOfRows(table, places, spec);
    if (idAt(byId.front()) > 1
        || std::cmp_not_equal(idAt(byId.back()) - idAt(byId.front()) + 1, samples))
        throw badInput("The ids in ", shown(spec.labels),
                       " are out of order, and are not the numbers of the ",
                       countOf(samples, "sample"),
                       ". Put the rows in the order of the samples, and remove the ids.");
    Labels labels = labelsOfRows(table, byId, spec);
    labels.remarks.push_back(concat("The rows of ", shown(spec.labels),
                                    " are matched to the samples by their ids, which are out of "
                                    "order. To go by the order of the rows, remove the ids."));
    return labels;
}

/// "a/b/c.png", "b/c.png" and "c.png". A number is spelled without its leading zeros.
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

/// For each file, the row that names it in that column; `noLabelRow` if none does, or rows
/// disagree.
std::vector<std::size_t> rowsNaming(const std::vector<Path>& files,
                                    const std::vector<LabelRow>& rows, std::size_t column)
{
    std::unordered_map<std::string, std::size_t> known;
    for (std::size_t i = 0; i < rows.size(); ++i) {
        for (const std::string& name :
             endingsOfPath(column < rows[i].keys.size() ? rows[i].keys[column] : "")) {
            std::size_t& place = known.try_emplace(name, i).first->second;
            if (place != noLabelRow && rows[place].label != rows[i].label)
                place = noLabelRow;
        }
    }
    std::vector<std::size_t> places;
    for (const Path& file : files) {
        std::vector<std::string> names = endingsOfPath(file);
        std::ranges::copy(endingsOfPath(file.parent_path() / file.stem()),
                          std::back_inserter(names));
        std::ranges::copy(endingsOfPath(file.stem()), std::back_inserter(names));
        const auto name = std::ranges::find_if(
            names, [&known](const std::string& each) { return known.contains(each); });
        places.push_back(name == names.end() ? noLabelRow : known.at(*name));
    }
    return places;
}

/// By the column that names the most files.
std::vector<std::size_t> rowsNaming(const std::vector<Path>& files, const LabelTable& table)
{
    const std::vector<std::string>& keys = table.rows.back().keys;
    std::vector<std::size_t> best(files.size(), noLabelRow);
    std::tuple leastDoubt(std::ssize(files), false, false);
    for (std::size_t i = 0; i < std::min(keys.size(), mostTableColumns); ++i) {
        std::vector<std::size_t> places = rowsNaming(files, table.rows, i);
        // A file's name says more than an id, and that more than a number that counts the rows.
        const std::tuple doubt(std::ranges::count(places, noLabelRow),
                               parseReal(keys[i]).has_value(), i != table.idColumn);
        if (doubt < leastDoubt) {
            leastDoubt = doubt;
            best = std::move(places);
        }
    }
    return best;
}

/// Whether the rows seem meant to name files. Numbers and words that recur do not.
bool namesSamples(const std::vector<LabelRow>& rows)
{
    const std::vector<std::string>& keys = rows.back().keys;
    for (std::size_t i = 0; i < keys.size(); ++i) {
        if (keys[i].empty() || parseReal(keys[i]))
            continue;
        const auto isSame = [&](const LabelRow& row) {
            return i < row.keys.size() && row.keys[i] == keys[i];
        };
        if (namesSampleFile(keys[i]) || std::ranges::count_if(rows, isSame) == 1)
            return true;
    }
    return false;
}

/// The length of the first input's array along its axes up to the model's batch axis.
std::size_t rowsOfInputsIn(const ArrayFile& file, const ValueInfo& input)
{
    if (!input.shape || !file.contains(input.name))
        return 0;
    Shape shape = file.open(input.name).shape();
    shape.resize(std::min<std::size_t>(shape.size(), shape.size() > input.shape->size() ? 2 : 1));
    return elementCount(shape);
}

/// For arrays such as y_test or gt_classes, which someone may have meant as the labels.
std::vector<std::string> remarksOnOtherArrays(const ArrayFile& file,
                                              const std::vector<ValueInfo>& inputs)
{
    std::vector<std::string> names;
    std::ranges::copy_if(file.names(), std::back_inserter(names), [&](const std::string& name) {
        const auto meansLabels = [](std::string_view word) {
            return isClassHeading(std::string(word)) || word == "gt" || word == "truth";
        };
        return std::ranges::any_of(split(name, '_'), meansLabels)
            && std::ranges::count(inputs, name, &ValueInfo::name) == 0;
    });
    if (names.empty())
        return {};
    return {concat("No labels are read from ", quotedList(names),
                   ". To measure top-1, save the samples' classes as the array 'labels'.")};
}

} // namespace

Labels readLabels(const DataSpec& spec, std::size_t samples)
{
    std::optional<LabelTable> table = readTable(spec.labels);
    return table ? byPosition(*std::move(table), spec, samples) : readLabelArrayFile(spec, samples);
}

Labels readLabelsFor(const DataSpec& spec, const std::vector<Path>& files)
{
    std::optional<LabelTable> table = readTable(spec.labels);
    if (!table)
        return readLabelArrayFile(spec, files.size());
    std::vector<Path> relative(files.size());
    std::ranges::transform(files, relative.begin(), [&spec](const Path& file) {
        return file.lexically_relative(spec.path);
    });
    std::vector<std::size_t> places = rowsNaming(relative, *table);
    if (table->rows.size() > 1 && startsWithOddRow(*table) && std::ranges::count(places, 0) == 0
        && namesSamples(table->rows)) {
        table->rows.erase(table->rows.begin());
        places = rowsNaming(relative, *table);
    }
    std::vector<std::string> missing;
    for (std::size_t i = 0; i < files.size(); ++i) {
        if (places[i] == noLabelRow)
            missing.push_back(shown(relative[i]));
    }
    if (missing.empty())
        return labelsOfRows(*table, places, spec);
    if (missing.size() == files.size() && !namesSamples(table->rows))
        return byPosition(*std::move(table), spec, files.size());
    throw badInput(shown(spec.labels), " has no label, or more than one, for ", listOf(missing, 3),
                   std::ranges::any_of(missing.front(), [](unsigned char c) { return c > 127; })
                       ? ". Such a name is found only if the file is saved as UTF-8."
                       : ".");
}

Labels labelsBesideInputs(const ArrayFile& file, const std::vector<ValueInfo>& inputs,
                          std::size_t samples, const std::vector<std::string>& classNames)
{
    const std::string name = labelArrayIn(file, inputs);
    if (name.empty())
        return {.remarks = remarksOnOtherArrays(file, inputs)};
    if (name == labelArrays.front())
        return readLabelArray(file.open(name), samples, classNames);
    std::string reason;
    try {
        Labels labels = readLabelArray(file.open(name), samples, classNames);
        if (labels.numbers.size() <= samples || lowerCase(name).starts_with("label")
            || labels.numbers.size() == rowsOfInputsIn(file, inputs.front()))
            return labels;
        reason = "It has more than one value for each sample.";
    } catch (const Error& error) {
        reason = error.what();
    }
    return {.remarks = {concat("The array ", inQuotes(name), " is not used as labels. ", reason)}};
}

} // namespace quantscope
