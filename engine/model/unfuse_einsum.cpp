#include "engine/base/text.h"
#include "engine/model/unfuse_parts.h"

#include <algorithm>

namespace quantscope {
namespace {

/// The labels of an Einsum's three tensors, with a dot for an ellipsis.
struct EinsumLabels {
    std::string input;
    std::string weight;
    std::string result;
};

std::optional<EinsumLabels> labelsOf(std::string equation, std::size_t weightInput)
{
    std::erase(equation, ' ');
    for (std::size_t at = equation.find("..."); at != std::string::npos; at = equation.find("..."))
        equation.erase(at, 2);
    const std::size_t arrow = equation.find("->");
    const std::vector<std::string_view> operands =
        split(std::string_view(equation).substr(0, arrow), ',');
    if (operands.size() != 2)
        return std::nullopt;
    EinsumLabels labels{std::string(operands[1 - weightInput]), std::string(operands[weightInput])};
    if (arrow != std::string::npos) {
        labels.result = equation.substr(arrow + 2);
        return labels;
    }
    // An implicit result has the labels that occur once, in alphabetical order.
    std::ranges::copy_if(labels.input + labels.weight, std::back_inserter(labels.result),
                         [&](char label) { return std::ranges::count(equation, label) == 1; });
    std::ranges::sort(labels.result);
    return labels;
}

/// The labels of `from` that `other` has, or else those that it lacks.
std::string labelsIn(const std::string& from, const std::string& other, bool has)
{
    std::string found;
    std::ranges::copy_if(from, std::back_inserter(found), [&](char label) {
        return (other.find(label) != std::string::npos) == has;
    });
    return found;
}

bool repeatsALabel(const std::string& labels)
{
    return std::ranges::any_of(labels,
                               [&](char label) { return std::ranges::count(labels, label) > 1; });
}

std::string reordered(NodeSpeller& speller, const std::string& value, const std::string& from,
                      const std::string& to)
{
    Shape order;
    for (const char label : to)
        order.push_back(static_cast<std::int64_t>(from.find(label)));
    return from == to ? value : speller.add("Transpose", {value}, {{"perm", order}});
}

} // namespace

void spellOutEinsum(NodeSpeller& speller, const Tensor& weight, std::size_t weightInput)
{
    const Node& node = speller.fused;
    const std::optional<EinsumLabels> labels =
        labelsOf(node.attributeOr<std::string>("equation", ""), weightInput);
    if (!labels || labels->weight.size() != weight.rank() || repeatsALabel(labels->input)
        || repeatsALabel(labels->weight))
        return;
    const std::string summed = labelsIn(labels->input, labels->weight, true);
    const std::string rows = labelsIn(labels->input, labels->weight, false);
    const std::string columns = labelsIn(labels->weight, labels->input, false);
    if (summed.empty() || columns.empty()
        || !std::ranges::is_permutation(rows + columns, labels->result))
        return;
    // An ellipsis stands for any number of axes, so none can be moved around it.
    const bool hasEllipsis = rows.find('.') != std::string::npos;
    if (labels->weight.find('.') != std::string::npos
        || (hasEllipsis && (labels->input != rows + summed || labels->result != rows + columns)))
        return;

    const auto lengthsOf = [&](const std::string& some) {
        Shape lengths;
        for (const char label : some)
            lengths.push_back(weight.shape()[labels->weight.find(label)]);
        return lengths;
    };
    // Gives `value` these lengths in place of the `count` axes after its rows.
    const auto reshaped = [&](const std::string& value, std::size_t count, Shape lengths) {
        if (!hasEllipsis) {
            lengths.insert(lengths.begin(), rows.size(), 0);
            return speller.add("Reshape", {value, speller.list(lengths)});
        }
        const std::string kept = speller.add("Slice",
                                             {speller.add("Shape", {value}), speller.list({0}),
                                              speller.list({-static_cast<std::int64_t>(count)})});
        return speller.add(
            "Reshape",
            {value,
             speller.add("Concat", {kept, speller.list(lengths)}, {{"axis", std::int64_t{0}}})});
    };
    const auto depth = static_cast<std::int64_t>(elementCount(lengthsOf(summed)));
    std::string matrix =
        reordered(speller, node.input(weightInput), labels->weight, summed + columns);
    if (weight.rank() > 2)
        matrix = speller.add("Reshape", {matrix, speller.list({depth, -1})});
    std::string value =
        reordered(speller, node.input(1 - weightInput), labels->input, rows + summed);
    if (summed.size() > 1)
        value = reshaped(value, summed.size(), {depth});
    value = speller.addLayer("MatMul", {value, matrix});
    if (columns.size() > 1)
        value = reshaped(value, 1, lengthsOf(columns));
    reordered(speller, value, rows + columns, labels->result);
    speller.finish();
}

} // namespace quantscope
