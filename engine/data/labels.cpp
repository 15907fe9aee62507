#include "engine/data/labels.h"

#include "engine/data/input_matching.h"
#include "engine/data/label_table.h"
#include "engine/data/text/unicode.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace quantscope {
namespace {

constexpr std::size_t mostLabels = std::size_t{1} << 24U;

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
    for (std::size_t i = 0; i < width; ++i)
        labels.namesInOrder.push_back(std::to_string(i));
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

/// Returns the class of each one-hot column. Headings are looked up in the model's list, if there
/// is one. Otherwise, or if they are numbers such as 'class_0', the columns are in the right order.
Labels classesOfOneHot(const std::vector<std::string>& headings, const DataSpec& spec)
{
    Labels labels = numberClasses(headings, spec.classNames);
    if (!headings.front().ends_with('0') && !headings.front().ends_with('1'))
        requireUsable(labels, spec.labels);
    if (labels.listedClasses > 0 && !classNumberIn(headings.front()))
        return labels;
    labels = {.numbers = std::vector<std::int64_t>(headings.size()), .namesInOrder = headings};
    std::iota(labels.numbers.begin(), labels.numbers.end(), 0);
    return labels;
}

/// There are no `files` if the samples are not in a folder.
Labels readLabelFile(const DataSpec& spec, std::size_t samples, const std::vector<Path>& files)
{
    if (const MappedFile file(spec.labels);
        file.text().starts_with("\x93NUMPY") || file.text().starts_with("PK\3\4"))
        return readLabelArrayFile(spec, samples);
    const std::string text = readTextFile(spec.labels);
    LabelTable table =
        about("The labels " + shown(spec.labels), [&text] { return parseLabelTable(text); });
    const MatchedRows matched = matchRows(table, spec.labels, samples, files);
    const bool isOneHot = !table.oneHotColumns.empty();
    // All the rows count towards the order of the names.
    std::vector<std::string> names(table.rows.size());
    for (std::size_t row = 0; row < names.size(); ++row)
        names[row] = table.labelAt(row);
    Labels labels = isOneHot ? classesOfOneHot(table.oneHotColumns, spec)
                             : requireUsable(numberClasses(names, spec.classNames), spec.labels);
    if (!isOneHot)
        remarkOnOrder(labels);
    const std::vector<std::int64_t> classes = std::exchange(labels.numbers, {});
    for (const std::size_t row : matched.places)
        labels.numbers.push_back(classes[isOneHot ? std::stoul(names[row]) : row]);
    if (matched.areReorderedByIds)
        labels.remarks.push_back(
            concat("The rows of ", shown(spec.labels),
                   " are matched to the samples by their ids, which are out "
                   "of order. To go by the order of the rows, remove the ids."));
    return labels;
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
            return isClassHeading(word) || word == "gt" || word == "truth";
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
    return readLabelFile(spec, samples, {});
}

Labels readLabelsFor(const DataSpec& spec, const std::vector<Path>& files)
{
    std::vector<Path> relative(files.size());
    std::ranges::transform(files, relative.begin(), [&spec](const Path& file) {
        return file.lexically_relative(spec.path);
    });
    return readLabelFile(spec, files.size(), relative);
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
