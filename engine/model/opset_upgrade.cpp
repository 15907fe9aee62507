#include "engine/model/opset_upgrade.h"

#include "engine/base/error.h"
#include "engine/model/graph_index.h"
#include "engine/model/hidden_nodes.h"
#include "engine/model/proto_codec.h"
#include "engine/model/retired_operators.h"

#include <onnx/version_converter/convert.h>

namespace quantscope {
namespace {

/// The IR version of the ONNX release that brought `opset`.
std::int64_t irVersionFor(std::int64_t opset)
{
    constexpr std::array<std::pair<int, int>, 6> firstOpsetOfVersion{
        {{25, 13}, {24, 12}, {23, 11}, {21, 10}, {19, 9}, {15, 8}}};
    for (const auto& [first, version] : firstOpsetOfVersion) {
        if (opset >= first)
            return version;
    }
    return 7;
}

/// Before opset 13 Hardmax spans every axis from `axis` on, which the converter overlooks.
/// On a matrix the old and new meanings agree.
void flattenAroundHardmax(Graph& graph, NamePool& names)
{
    std::vector<Node> nodes;
    for (Node& node : graph.nodes) {
        if (!node.is("Hardmax")) {
            nodes.push_back(std::move(node));
            continue;
        }
        const std::string shape = names.fresh(node.output() + "_shape");
        const std::string matrix = names.fresh(node.output() + "_matrix");
        const std::string flat = names.fresh(node.output() + "_flat");
        nodes.push_back({"Shape", node.inputs, {shape}});
        nodes.push_back({"Flatten",
                         node.inputs,
                         {matrix},
                         {{"axis", node.attributeOr<std::int64_t>("axis", 1)}}});
        nodes.push_back({"Hardmax", {matrix}, {flat}, {{"axis", std::int64_t{1}}}, node.name});
        nodes.push_back({"Reshape", {flat, shape}, node.outputs});
    }
    graph.nodes = std::move(nodes);
}

/// Opset 11 changed where Resize samples by default, and the converter leaves the new default.
/// ONNX Runtime's old nearest mode rounds down along an axis that grows and up along one that
/// shrinks. Where both may happen, as only in opset 10, there is a Resize for each.
void keepResizeSampling(Graph& graph, const GraphIndex& original, bool mayShrink, NamePool& names)
{
    std::vector<Node> nodes;
    for (Node& node : graph.nodes) {
        if (!node.is("Resize")) {
            nodes.push_back(std::move(node));
            continue;
        }
        const Tensor* scales = original.constant(node.input(2));
        const bool isKnown =
            scales != nullptr && scales->dtype() == DType::Float32 && scales->size() > 0;
        const bool shrinks =
            mayShrink && (!isKnown || std::ranges::min(scales->values<float>()) < 1);
        const bool grows = !isKnown || std::ranges::max(scales->values<float>()) > 1;
        node.setAttribute("coordinate_transformation_mode", std::string("asymmetric"));
        node.setAttribute("nearest_mode", std::string(shrinks ? "ceil" : "floor"));
        if (shrinks && grows && node.attributeOr<std::string>("mode", "nearest") == "nearest") {
            const std::string one = names.fresh(node.output() + "_one");
            const std::string down = names.fresh(node.output() + "_down");
            const std::string up = names.fresh(node.output() + "_up");
            const std::string shrunk = names.fresh(node.output() + "_shrunk");
            graph.initializers.push_back({one, Tensor::from<float>({}, {1})});
            nodes.push_back({"Min", {node.input(2), one}, {down}});
            nodes.push_back({"Max", {node.input(2), one}, {up}});
            nodes.push_back(
                {"Resize", {node.input(0), node.input(1), down}, {shrunk}, node.attributes});
            node.inputs = {shrunk, node.input(1), up};
            node.setAttribute("nearest_mode", std::string("floor"));
        }
        nodes.push_back(std::move(node));
    }
    graph.nodes = std::move(nodes);
}

/// Before opset 21 GroupNormalization has a scale and a bias per group, which the converter spreads
/// over the channels wrongly. That is an InstanceNormalization of the groups.
void spellOutGroupNorms(Graph& graph, NamePool& names)
{
    std::vector<Node> nodes;
    for (Node& node : graph.nodes) {
        if (!node.is("GroupNormalization")) {
            nodes.push_back(std::move(node));
            continue;
        }
        const std::string shape = names.fresh(node.output() + "_shape");
        const std::string cut = names.fresh(node.output() + "_cut");
        const std::string groups = names.fresh(node.output() + "_groups");
        const std::string normalized = names.fresh(node.output() + "_normalized");
        nodes.push_back({"Constant",
                         {},
                         {cut},
                         {{"value",
                           Tensor::from<std::int64_t>(
                               {3}, {0, node.attributeOr<std::int64_t>("num_groups", 1), -1})}}});
        nodes.push_back({"Shape", {node.input(0)}, {shape}});
        nodes.push_back({"Reshape", {node.input(0), cut}, {groups}});
        nodes.push_back({"InstanceNormalization",
                         {groups, node.input(1), node.input(2)},
                         {normalized},
                         {{"epsilon", node.attributeOr("epsilon", 1e-5F)}},
                         node.name});
        nodes.push_back({"Reshape", {normalized, shape}, node.outputs});
    }
    graph.nodes = std::move(nodes);
}

/// The zeros that an AveragePool counts before and after each axis of its input, as Pad takes them;
/// nothing unless they are uneven.
std::optional<Shape> unevenPoolPadding(const Node& node)
{
    const auto isSet = [&](std::string_view name) {
        return node.attributeOr<std::int64_t>(name, 0) != 0;
    };
    if (!node.is("AveragePool") || !isSet("count_include_pad")
        || node.attributeOr<std::string>("auto_pad", "NOTSET") != "NOTSET")
        return std::nullopt;
    const auto kernel = node.attributeOr<Shape>("kernel_shape", {});
    const std::size_t axes = kernel.size();
    const auto strides = node.attributeOr("strides", Shape(axes, 1));
    const auto pads = node.attributeOr("pads", Shape(2 * axes));
    if (axes == 0 || strides.size() != axes || pads.size() != 2 * axes)
        return std::nullopt;
    Shape padding(2 * (2 + axes));
    bool isEven = true;
    for (std::size_t axis = 0; axis < axes; ++axis) {
        const std::int64_t after = pads[axes + axis] + (isSet("ceil_mode") ? strides[axis] - 1 : 0);
        if (after >= kernel[axis])
            return std::nullopt;
        padding[2 + axis] = pads[axis];
        padding[4 + axes + axis] = after;
        isEven = isEven && after == pads.front() && pads[axis] == pads.front();
    }
    return isEven ? std::nullopt : std::optional(padding);
}

/// From opset 19 on, ONNX Runtime has another kernel, which leaves uneven padding and the overhang
/// of `ceil_mode` out of the divisor. Real zeros count in both; the Sum keeps its optimizer from
/// turning them back into padding.
void keepPoolDivisors(Graph& graph, NamePool& names)
{
    std::vector<Node> nodes;
    for (Node& node : graph.nodes) {
        if (const std::optional<Shape> padding = unevenPoolPadding(node)) {
            const std::string pads = names.fresh(node.output() + "_pads");
            const std::string padded = names.fresh(node.output() + "_padded");
            graph.initializers.push_back({pads, Tensor::from({std::ssize(*padding)}, *padding)});
            nodes.push_back({"Pad", {node.input(0), pads}, {padded}});
            node.inputs = {names.fresh(padded + "_fenced")};
            nodes.push_back({"Sum", {padded}, node.inputs});
            std::erase_if(node.attributes, [](const Attribute& each) {
                return each.name == "pads" || each.name == "ceil_mode";
            });
        }
        nodes.push_back(std::move(node));
    }
    graph.nodes = std::move(nodes);
}

Error notConvertible(const GraphFile& file, std::int64_t opset, const std::string& cause)
{
    return badInput("The export needs opset ", opset,
                    ", and the model cannot be converted from opset ", file.opset(), ": ", cause,
                    ". Export the model again with opset ", opset, " or later.");
}

/// The Scan of opset 8 has a batch axis, which the converter drops without a word.
void requireNoBatchedScan(const GraphFile& file, std::int64_t opset)
{
    forEachNode(file.graph, [&](const Node& node, const NodePlace& /*place*/) {
        if (node.is("Scan") && file.opset() < 9)
            throw notConvertible(file, opset, "its Scan has a batch axis, which later opsets lack");
    });
}

Graph convertedGraph(GraphFile file, std::int64_t opset)
{
    requireNoBatchedScan(file, opset);
    const HiddenNodes hidden(file);
    // The converter infers shapes itself, and stops at a declared one that is out of date.
    file.graph.valueInfo.clear();
    for (ValueInfo& output : file.graph.outputs) {
        if (output.dtype != DType::Undefined)
            output = {output.name, output.dtype, std::nullopt, {}};
    }
    const StubbedModel model(file);
    try {
        GraphFile converted = model.restore(
            onnx::version_conversion::ConvertVersion(model.proto, static_cast<int>(opset)));
        return hidden.restoredIn(std::move(converted.graph));
    } catch (const std::exception& error) {
        throw notConvertible(file, opset, complaintOf(error));
    }
}

/// The converter takes time in the square of a graph's size. From opset 13 on it treats each node
/// by itself and needs no shapes, so it can be given the nodes a few at a time.
Graph convertedInPieces(const GraphFile& file, std::int64_t opset)
{
    constexpr std::size_t pieceSize = 128;
    const std::vector<Node>& nodes = file.graph.nodes;
    NamePool names(file.graph);
    Graph whole{.initializers = file.graph.initializers};
    for (std::size_t first = 0; first < nodes.size(); first += pieceSize) {
        GraphFile piece{file.irVersion, file.opsets, {.name = "piece"}};
        std::unordered_set<std::string> known{""};
        for (const Node& node :
             std::span(nodes).subspan(first, std::min(pieceSize, nodes.size() - first))) {
            for (const std::string& name : node.inputs) {
                if (known.insert(name).second)
                    piece.graph.inputs.push_back({.name = name});
            }
            known.insert(node.outputs.begin(), node.outputs.end());
            piece.graph.nodes.push_back(node);
        }
        Graph converted = convertedGraph(std::move(piece), opset);

        // The converter numbers its new values from the start in every piece.
        std::unordered_map<std::string, std::string> added;
        const auto rename = [&](std::string& name) {
            if (!known.contains(name))
                name = added.contains(name) ? added.at(name) : added[name] = names.fresh(name);
        };
        for (NamedTensor& initializer : converted.initializers) {
            rename(initializer.name);
            whole.initializers.push_back(std::move(initializer));
        }
        for (Node& node : converted.nodes) {
            std::ranges::for_each(node.inputs, rename);
            std::ranges::for_each(node.outputs, rename);
            whole.nodes.push_back(std::move(node));
        }
    }
    return whole;
}

} // namespace

GraphFile upgradeOpset(GraphFile file, std::int64_t opset)
{
    const std::int64_t from = file.opset();
    if (from >= opset)
        return file;

    const bool leavesRetired = from < retirementOpset && opset >= retirementOpset;
    if (leavesRetired) {
        NamePool names(file.graph);
        forEachGraph(file.graph,
                     [&](Graph& graph) { spellOutRetiredOperators(graph, from, names); });
    }

    if (from < 13 && opset >= 13) {
        NamePool names(file.graph);
        forEachGraph(file.graph, [&](Graph& graph) { flattenAroundHardmax(graph, names); });
    }

    if (from < 21 && opset >= 21) {
        NamePool names(file.graph);
        forEachGraph(file.graph, [&](Graph& graph) { spellOutGroupNorms(graph, names); });
    }

    const bool isFlat = std::ranges::all_of(
        file.graph.nodes, [](const Node& node) { return node.subgraphs.empty(); });
    Graph converted =
        from >= 13 && isFlat ? convertedInPieces(file, opset) : convertedGraph(file, opset);
    const GraphIndex original(file.graph);
    if (leavesRetired) {
        forEachGraph(converted, [](Graph& graph) {
            for (Node& node : graph.nodes)
                node.op = node.is("DynamicSlice") ? "Slice" : node.op;
        });
    }

    if (from < 11 && opset >= 11) {
        NamePool names(converted);
        forEachGraph(converted,
                     [&](Graph& graph) { keepResizeSampling(graph, original, from == 10, names); });
    }

    if (from < 19 && opset >= 19) {
        NamePool names(converted);
        forEachGraph(converted, [&](Graph& graph) { keepPoolDivisors(graph, names); });
    }

    // The converter drops metadata, so only its nodes and constants are taken.
    for (Node& node : converted.nodes) {
        if (const std::optional<std::size_t> old = original.producer(node.output()))
            node.unparsed = file.graph.nodes[*old].unparsed;
    }
    file.graph.nodes = std::move(converted.nodes);
    file.graph.initializers = std::move(converted.initializers);
    file.opsets[""] = opset;
    file.irVersion = std::max(file.irVersion, irVersionFor(opset));
    return file;
}

} // namespace quantscope
