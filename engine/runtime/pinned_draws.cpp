#include "engine/runtime/pinned_draws.h"

#include "engine/base/text.h"
#include "engine/model/graph_index.h"

#include <cmath>
#include <numbers>
#include <random>

namespace quantscope {
namespace {

/// A prime, so that the table's repeats line up with no axis.
constexpr std::int64_t drawCount = 262'139;

bool isDraw(const Node& node)
{
    return node.isAnyOf(
        {"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli"});
}

Tensor drawsFor(const Node& node)
{
    std::seed_seq seed(node.output().begin(), node.output().end());
    std::mt19937 generator(seed);
    const auto uniform = [&] { return (static_cast<double>(generator()) + 0.5) * 0x1p-32; };
    const bool isNormal = node.op.starts_with("RandomNormal");
    const double shift = node.attributeOr(isNormal ? "mean" : "low", 0.0F);
    const double stretch =
        isNormal ? node.attributeOr("scale", 1.0F) : node.attributeOr("high", 1.0F) - shift;
    std::vector<float> values(drawCount);
    for (float& value : values) {
        double draw = uniform();
        if (isNormal)
            draw = std::sqrt(-2 * std::log(draw)) * std::cos(2 * std::numbers::pi * uniform());
        value = static_cast<float>(shift + (stretch * draw));
    }
    return Tensor::from({drawCount}, values);
}

/// Appends the nodes that stand for `draw`, and adds their constants to `main`.
void spellOutDraw(const Node& draw, std::int64_t opset, NamePool& names, Graph& main,
                  std::vector<Node>& nodes)
{
    const auto constant = [&](Tensor tensor) {
        return main.initializers
            .emplace_back(NamedTensor{names.fresh(draw.output() + "_pinned"), std::move(tensor)})
            .name;
    };
    const auto list = [&](const Shape& values) {
        return constant(Tensor::from({std::ssize(values)}, values));
    };
    const auto add = [&](const char* op, std::vector<std::string> inputs,
                         std::vector<Attribute> attributes = {}) {
        return nodes
            .emplace_back(Node{op,
                               std::move(inputs),
                               {names.fresh(draw.output() + "_pinned")},
                               std::move(attributes)})
            .output();
    };
    const std::string& like = draw.input(0);
    const std::string shape =
        like.empty() ? list(draw.attributeOr<Shape>("shape", {})) : add("Shape", {like});
    const std::string count =
        add("ReduceProd", {add("Concat", {shape, list({1})}, {{"axis", std::int64_t{0}}})});
    const std::string repeats = add("Add", {add("Div", {count, list({drawCount})}), list({1})});
    std::string value =
        add("Slice", {add("Tile", {constant(drawsFor(draw)), repeats}), list({0}), count});
    value = add("Reshape", {value, shape});
    const auto toFloat = static_cast<std::int64_t>(DType::Float32);
    if (draw.is("Bernoulli"))
        value = add("Less", {value, add("Cast", {like}, {{"to", toFloat}})});
    if (!like.empty() && draw.attribute<std::int64_t>("dtype") == nullptr && opset >= 15)
        add("CastLike", {value, like});
    else
        add("Cast", {value}, {{"to", draw.attributeOr("dtype", toFloat)}});
    nodes.back().outputs = draw.outputs;
}

} // namespace

bool drawsAtRandom(const Graph& graph)
{
    bool draws = false;
    forEachNode(graph, [&](const Node& node, const NodePlace& /*place*/) {
        draws = draws || isDraw(node);
    });
    return draws;
}

void pinDraws(GraphFile& file)
{
    if (file.opset() < 10 || !drawsAtRandom(file.graph))
        return;
    NamePool names(file.graph);
    file.irVersion = std::max<std::int64_t>(file.irVersion, 4);
    forEachGraph(file.graph, [&](Graph& graph) {
        std::vector<Node> nodes;
        for (Node& node : graph.nodes) {
            if (isDraw(node))
                spellOutDraw(node, file.opset(), names, file.graph, nodes);
            else
                nodes.push_back(std::move(node));
        }
        graph.nodes = std::move(nodes);
    });
}

} // namespace quantscope
