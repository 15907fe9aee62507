#include "engine/model/input_shapes.h"

#include "engine/base/error.h"
#include "engine/model/graph_index.h"
#include "engine/model/operators.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Whether the shapes of its results depend on the values of that input.
bool shapesResultBy(const Node& node, std::size_t input)
{
    return node.isAnyOf(
               {"NonZero", "NonMaxSuppression", "Compress", "Unique", "Range", "ConstantOfShape"})
        || (input > 0
            && (node.op.starts_with("Reduce")
                || node.isAnyOf({"Reshape", "Slice", "Expand", "Tile", "Pad", "Resize", "Upsample",
                                 "TopK", "Split", "Squeeze", "Unsqueeze", "OneHot"})));
}

bool draws(const Node& node)
{
    return node.op.starts_with("Random") || node.isAnyOf({"Bernoulli", "Multinomial"});
}

struct ShapeTrace {
    std::unordered_set<std::string> fixed;
    std::unordered_set<std::string> varying;
};

ShapeTrace traceShapes(const Graph& graph)
{
    const GraphIndex index(graph);
    ShapeTrace trace;
    const auto isKnown = [&](const std::string& name) {
        return name.empty() || trace.fixed.contains(name) || index.constant(name) != nullptr;
    };
    for (const Node& node : graph.nodes) {
        bool varies = !node.subgraphs.empty();
        for (std::size_t i = 0; i < node.inputs.size(); ++i)
            varies = varies || (!node.inputs[i].empty() && trace.varying.contains(node.inputs[i]))
                || (shapesResultBy(node, i) && !isKnown(node.inputs[i]));
        if (varies)
            trace.varying.insert(node.outputs.begin(), node.outputs.end());
        else if ((operatorOf(node).readsOnlyShape || std::ranges::all_of(node.inputs, isKnown))
                 && !draws(node) && node.op.find("Sequence") == std::string::npos)
            trace.fixed.insert(node.outputs.begin(), node.outputs.end());
    }
    return trace;
}

} // namespace

Shape parseLengths(std::string_view text)
{
    Shape shape;
    const std::string lower = lowerCase(text);
    for (const std::string_view part : split(lower, 'x')) {
        const std::int64_t length = parseInteger(trimmed(part)).value_or(0);
        if (length < 1 || length > std::numeric_limits<std::int32_t>::max())
            throw badInput("A shape is lengths with x between them, such as 1x128, not ",
                           inQuotes(text), '.');
        shape.push_back(length);
    }
    return shape;
}

std::string lengthsText(const Shape& shape)
{
    std::string text;
    for (const std::int64_t length : shape)
        text += concat(text.empty() ? "" : "x", length);
    return text;
}

void addShape(InputShapes& shapes, std::string_view text)
{
    const std::size_t sign = text.rfind('=');
    if (sign == std::string_view::npos)
        throw badInput("A shape is given as INPUT=LENGTHS, such as input_ids=1x128, not ",
                       inQuotes(text), '.');
    shapes[std::string(trimmed(text.substr(0, sign)))] = parseLengths(text.substr(sign + 1));
}

bool isFixed(const ValueInfo& value)
{
    return value.shape && std::ranges::count(*value.shape, ValueInfo::anyLength) == 0;
}

void fixInputShapes(Graph& graph, const InputShapes& shapes)
{
    for (const auto& [name, shape] : shapes) {
        const auto input = std::ranges::find(graph.inputs, name, &ValueInfo::name);
        if (input == graph.inputs.end()) {
            std::vector<std::string> names(graph.inputs.size());
            std::ranges::transform(graph.inputs, names.begin(), inQuotes, &ValueInfo::name);
            throw badInput("A shape is given for ", inQuotes(name),
                           ", which is no input. The inputs are ", listOf(names), '.');
        }
        const auto allows = [](std::int64_t declared, std::int64_t given) {
            return declared == ValueInfo::anyLength || declared == given;
        };
        if (!std::ranges::equal(input->shape.value_or(shape), shape, allows))
            throw badInput("The input ", inQuotes(name), " is ", describeType(*input),
                           ", so it cannot have the shape ", lengthsText(shape), '.');
        *input = {name, input->dtype, shape};
    }
}

std::unordered_set<std::string> valuesOfVaryingShape(const Graph& graph)
{
    return traceShapes(graph).varying;
}

std::vector<std::string> valuesFixedByShapes(const Graph& graph)
{
    std::unordered_set<std::string> unlisted = traceShapes(graph).fixed;
    const std::unordered_set<std::string> fixed = unlisted;
    std::vector<std::string> frontier;
    for (const Node& node : graph.nodes) {
        for (const std::string& input : node.inputs) {
            if (!input.empty() && !fixed.contains(node.firstOutput()) && unlisted.erase(input) > 0)
                frontier.push_back(input);
        }
    }
    return frontier;
}

void replaceByConstants(Graph& graph, const std::vector<NamedTensor>& values)
{
    const GraphIndex index(graph);
    NamePool names(graph);
    for (const NamedTensor& value : values) {
        if (const std::optional<std::size_t> node = index.producer(value.name)) {
            std::ranges::replace(graph.nodes[*node].outputs, value.name, names.fresh(value.name));
            graph.initializers.push_back(value);
        }
    }
    removeDeadNodes(graph);
    removeUnusedConstants(graph);
}

} // namespace quantscope
