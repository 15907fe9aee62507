// The way back from a joined graph to its files.

#include "engine/base/error.h"
#include "engine/model/graph_edits.h"
#include "engine/model/graph_index.h"
#include "engine/model/seq2seq.h"
#include "engine/model/value_types.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Returns the graph that the part runs on the first or on a later step.
Graph passFrom(const GraphFile& joined, const ModelPart& part, bool isLater)
{
    const Graph& shell = part.file.graph;
    Graph graph = joined.graph;
    inlineBranches(graph, cacheSwitchName, isLater);
    graph.valueInfo.clear();
    graph.outputs = shell.outputs;
    if (const auto states = std::ranges::find(shell.inputs, encoderStatesName, &ValueInfo::name);
        states != shell.inputs.end()) {
        const auto link = std::ranges::find(graph.nodes, encoderStatesName, &Node::name);
        if (link == graph.nodes.end())
            throw failure("The export has lost the link between its encoder and its decoder.");
        link->inputs = {encoderStatesName};
        if (const DType type = ValueTypes(joined).of(link->output());
            type != states->dtype && isFloating(type)) {
            link->op = "Cast";
            link->setAttribute("to", static_cast<std::int64_t>(type));
        }
    }
    removeRedundantNodes(graph);
    ValueRenames inputs;
    for (const ValueInfo& input : shell.inputs) {
        if (input.name != encoderStatesName)
            inputs.emplace(part.joinedNameOf(input.name), input.name);
    }
    renameValues(graph, inputs);
    graph.name = shell.name;
    graph.inputs = shell.inputs;

    // The nodes of different branches may have had the same name.
    std::unordered_set<std::string> names{""};
    for (Node& node : graph.nodes) {
        if (!names.insert(node.name).second)
            node.name.clear();
    }
    return graph;
}

/// When ONNX Runtime packs the weight of a MatMulNBits, it overlooks zero points in an outer graph.
std::vector<NamedTensor> takeZeroPoints(Graph& branch)
{
    constexpr std::size_t zeroPointInput = 3;
    const GraphIndex index(branch);
    std::vector<NamedTensor> copies;
    for (Node& node : branch.nodes) {
        const Tensor* points = index.constant(node.input(zeroPointInput));
        if (node.op != "MatMulNBits" || points == nullptr)
            continue;
        node.inputs[zeroPointInput] = node.output() + "_zero_point";
        copies.push_back({node.inputs[zeroPointInput], *points});
    }
    removeUnusedConstants(branch);
    return copies;
}

/// Moves into `main` the weights of the branch, and the nodes that expand them when it is loaded.
/// A DequantizeLinear stays beside its reader, with which it may be fused.
void hoistWeightsOf(Graph& branch, Graph& main, std::unordered_set<std::string>& hoisted)
{
    // Shapes and scalars stay where the optimizer looks for them.
    constexpr std::size_t mostLocalElements = 8;
    const GraphIndex index(branch);
    const auto isWeight = [&](const std::string& name) {
        const Tensor* constant = index.constant(name);
        return constant != nullptr ? constant->size() > mostLocalElements : hoisted.contains(name);
    };
    const auto hoistConstant = [&](const std::string& name) {
        if (const Tensor* constant = index.constant(name);
            constant != nullptr && hoisted.insert(name).second)
            main.initializers.push_back({name, *constant});
    };
    std::erase_if(branch.nodes, [&](const Node& node) {
        const auto isFixed = [&](const std::string& name) {
            return name.empty() || index.constant(name) != nullptr || hoisted.contains(name);
        };
        if (node.op == "DequantizeLinear" || !node.subgraphs.empty() || index.escapes(node.output())
            || !std::ranges::all_of(node.inputs, isFixed)
            || std::ranges::none_of(node.inputs, isWeight))
            return false;
        std::ranges::for_each(node.inputs, hoistConstant);
        if (!hoisted.contains(node.firstOutput()))
            main.nodes.push_back(node);
        hoisted.insert(node.outputs.begin(), node.outputs.end());
        return true;
    });
    for (const NamedTensor& constant : branch.initializers) {
        if (isWeight(constant.name))
            hoistConstant(constant.name);
    }
}

Graph mergedDecoderFrom(const GraphFile& joined, const ModelPart& part)
{
    Graph main = part.file.graph;
    Node choice{.op = "If", .inputs = {cacheSwitchName}, .name = "decoder"};
    for (const ValueInfo& output : main.outputs)
        choice.outputs.push_back(output.name);
    std::unordered_set<std::string> hoisted;
    for (const bool isLater : {true, false}) {
        Graph& branch = choice.subgraphs.emplace_back(passFrom(joined, part, isLater));
        branch.name = isLater ? "with_past" : "no_past";
        branch.attributeName = isLater ? "then_branch" : "else_branch";
        branch.inputs.clear();
        for (ValueInfo& output : branch.outputs)
            output = {output.name, output.dtype};
        const std::vector<NamedTensor> zeroPoints = takeZeroPoints(branch);
        hoistWeightsOf(branch, main, hoisted);
        std::ranges::copy(zeroPoints, std::back_inserter(branch.initializers));
    }
    for (Graph& branch : choice.subgraphs)
        std::erase_if(branch.initializers, [&hoisted](const NamedTensor& constant) {
            return hoisted.contains(constant.name);
        });
    main.nodes.push_back(std::move(choice));
    return main;
}

} // namespace

std::vector<ModelPart> splitParts(const GraphFile& joined, std::vector<ModelPart> parts)
{
    for (ModelPart& part : parts) {
        part.file.graph = part.role == ModelPart::Role::MergedDecoder
            ? mergedDecoderFrom(joined, part)
            : passFrom(joined, part, part.role == ModelPart::Role::CachedDecoder);
        part.file.irVersion = joined.irVersion;
        part.file.opsets = joined.opsets;
    }
    return parts;
}

} // namespace quantscope
