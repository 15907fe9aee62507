#include "engine/sensitivity/forward_run.h"

#include "engine/calibrate/calibration.h"

#include <algorithm>

namespace quantscope {
namespace {

/// A run that holds more than this frees its values, and the backward pass computes them again.
constexpr std::size_t mostBytesOnTape = std::size_t{192} << 20U;

LayerWork workOf(const Tape& tape, const Tape::Step& step)
{
    const Tensor& input = tape[step.inputs.front()];
    const auto sizeOf = [&tape](Tape::Id value) { return static_cast<double>(tape[value].size()); };
    LayerWork work{0, sizeOf(step.inputs.front()), sizeOf(step.outputs.front())};
    if (input.size() == 0)
        return work;
    const LayerKind kind = operatorOf(*step.node).kind;
    switch (kind) {
    case LayerKind::Lookup:
        work.inputElements = 0;
        break;
    case LayerKind::Recurrent:
        work.multiplyAdds = (sizeOf(step.inputs[1]) + sizeOf(step.inputs[2])) * work.inputElements
            / static_cast<double>(input.shape().back());
        break;
    case LayerKind::Convolution:
    case LayerKind::TransposedConvolution:
        work.multiplyAdds =
            (kind == LayerKind::Convolution ? work.resultElements : work.inputElements)
            * sizeOf(step.inputs[1]) / static_cast<double>(tape[step.inputs[1]].shape().front());
        break;
    default:
        work.multiplyAdds = work.resultElements
            * static_cast<double>(step.node->attributeOr<std::int64_t>("transA", 0) != 0
                                      ? input.shape().front()
                                      : input.shape().back());
    }
    return work;
}

} // namespace

TapedModel::TapedModel(const Model& floatModel, const Calculator& runner)
    : model(floatModel)
    , calculator(runner)
    , channelAxes(observedValues(floatModel))
{
    forEachGraph(model.graph(), [this](const Graph& graph) {
        for (const auto& [name, tensor] : graph.initializers)
            constants.emplace(name, tensor);
        for (const Node& node : graph.nodes) {
            for (const std::string& input : node.inputs)
                ++reads[input];
        }
        for (const ValueInfo& output : graph.outputs)
            ++reads[output.name];
    });
    for (const Layer& layer : model.layers()) {
        layers.emplace(layer.result, &layer);
        for (const Layer& twin : layer.twins) {
            layers.emplace(twin.result, &twin);
            owners.emplace(twin.result, Port(layer.result, layer.weights.front().input));
        }
    }
}

ForwardRun::ForwardRun(const TapedModel& subject, Change change)
    : tape(subject.calculator)
    , m_subject(subject)
    , m_change(std::move(change))
{
}

void ForwardRun::advance(const std::vector<NamedTensor>& inputs, const StateLinks& state)
{
    std::map<std::string, Tape::Id> carried;
    for (const StateLink& link : state)
        carried[link.input] = find(link.output);
    m_values.clear();
    m_reads.clear();
    otherElements = 0;
    for (const auto& [name, tensor] : inputs) {
        const Tape::Id own = carried[name];
        define(name,
               tape.isWatched(own) && isAlmostEqual(tape[own], tensor) ? own : tape.add(tensor));
    }
    runGraph(m_subject.model.graph());
}

Tape::Id ForwardRun::find(const std::string& name) const
{
    const auto found = m_values.find(name);
    return found != m_values.end() ? found->second : 0;
}

void ForwardRun::define(const std::string& name, Tape::Id value)
{
    if (value == 0)
        return;
    m_values[name] = value;
    if (name == m_change.value && isQuantizable(tape[value].dtype()))
        tape.replace(value, m_change.apply(tape[value]));
    if (m_subject.channelAxes.contains(name) || m_subject.layers.contains(name))
        tape.watch(value);
}

Tape::Id ForwardRun::read(const std::string& name)
{
    if (const auto constant = m_subject.constants.find(name);
        constant != m_subject.constants.end() && !m_values.contains(name))
        define(name, tape.add(constant->second));
    return find(name);
}

void ForwardRun::runGraph(const Graph& graph)
{
    for (const Node& node : graph.nodes) {
        if (node.is("If"))
            runBranch(node);
        else
            runNode(node);
    }
}

void ForwardRun::runBranch(const Node& node)
{
    const bool holds = tape[read(node.input(0))].bytes().front() != std::byte{};
    const Graph& branch = *std::ranges::find(node.subgraphs, holds ? "then_branch" : "else_branch",
                                             &Graph::attributeName);
    runGraph(branch);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        const Tape::Id value = read(branch.outputs.at(i).name);
        define(node.outputs[i], value);
        if (value == 0)
            m_makersOfNonTensors[node.outputs[i]] = &node;
    }
}

/// Adds the node to a graph that can run by itself, after the nodes that make its sequences.
void ForwardRun::gather(const Node& node, Node& group) const
{
    Graph& graph = group.subgraphs.front();
    if (std::ranges::count(graph.nodes, node.outputs, &Node::outputs) > 0)
        return;
    std::vector<std::string> needed = capturedNames(node);
    std::ranges::copy(node.inputs, std::back_inserter(needed));
    const Graph& main = m_subject.model.graph();
    for (const std::string& name : needed) {
        if (const auto maker = m_makersOfNonTensors.find(name); maker != m_makersOfNonTensors.end())
            gather(*maker->second, group);
        else if (std::ranges::count(main.unparsedInitializers, name) > 0)
            graph.unparsed = main.unparsed;
        else if (!name.empty() && std::ranges::count(group.inputs, name) == 0)
            group.inputs.push_back(name);
    }
    for (const std::string& name : node.outputs)
        std::erase(group.inputs, name);
    graph.nodes.push_back(node);
}

void ForwardRun::cutIfLarge()
{
    if (tape.bytesSinceCut() < mostBytesOnTape)
        return;
    std::unordered_set<Tape::Id> kept;
    for (const auto& [name, value] : m_values) {
        if (const auto all = m_subject.reads.find(name);
            all != m_subject.reads.end() && m_reads[name] < all->second)
            kept.insert(value);
    }
    tape.cut(kept);
}

void ForwardRun::runNode(const Node& node)
{
    const auto layer = m_subject.layers.find(node.firstOutput());
    const bool isLayer = layer != m_subject.layers.end();
    if (isLayer)
        cutIfLarge();
    const auto isNoTensor = [this](const std::string& name) {
        return !name.empty() && read(name) == 0;
    };
    const Node* run = &node;
    if (!node.subgraphs.empty() || std::ranges::any_of(node.inputs, isNoTensor)) {
        run = &m_groups.emplace_back(
            Node{.outputs = node.outputs, .name = node.name, .subgraphs = {{}}});
        gather(node, m_groups.back());
    }
    std::vector<Tape::Id> inputs(run->inputs.size());
    std::ranges::transform(run->inputs, inputs.begin(), std::bind_front(&ForwardRun::read, this));
    if (isLayer && layer->second->hiddenInput)
        tape.watch(read(layer->second->hiddenInput->name));
    const std::vector<Tape::Id> outputs = tape.apply(*run, m_subject.model.file().opset(), inputs);

    bool isNeededAgain = false;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        define(node.outputs[i], outputs[i]);
        if (isLayer)
            tape.watch(outputs[i]);
        if (outputs[i] == 0 && !node.outputs[i].empty()) {
            m_makersOfNonTensors[node.outputs[i]] = &node;
            isNeededAgain = true;
        }
    }
    for (const std::string& name : node.inputs)
        m_reads[name] += isNeededAgain ? 0 : 1;
    if ((isLayer || operatorOf(node).isProduct()) && run == &node)
        work[node.firstOutput()] = workOf(tape, tape.steps().back());
    else if (!operatorOf(node).passesCodes && isFloating(tape[outputs.front()].dtype()))
        otherElements += static_cast<double>(tape[outputs.front()].size());
}

} // namespace quantscope
