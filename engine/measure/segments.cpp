#include "engine/measure/segments.h"

#include "engine/base/parallel.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

/// More would lose fusions at the cuts; fewer would run more of what precedes a layer.
constexpr std::size_t wantedSegments = 16;
constexpr std::size_t maxHeldBytes = std::size_t{1} << 30U;

/// The cuts that a value crosses: those before the nodes `first` to `last`.
struct Lifetime {
    std::size_t first = 0;
    std::optional<std::size_t> last;
};
using Lifetimes = std::map<std::string, Lifetime>;

/// Of the values that depend on the inputs. Each segment computes the constant ones for itself.
Lifetimes lifetimesIn(const Graph& graph, const std::vector<std::string>& outputs)
{
    Lifetimes lifetimes;
    const auto noteUse = [&lifetimes](const std::string& name, std::size_t node) {
        const auto found = lifetimes.find(name);
        if (found != lifetimes.end())
            found->second.last = node;
        return found != lifetimes.end();
    };
    for (const ValueInfo& input : graph.inputs)
        lifetimes[input.name] = {};
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        const Node& node = graph.nodes[i];
        std::vector<std::string> read = capturedNames(node);
        read.insert(read.end(), node.inputs.begin(), node.inputs.end());
        bool varies = false;
        for (const std::string& name : read)
            varies = noteUse(name, i) || varies;
        for (const std::string& name : node.outputs) {
            if (varies && !name.empty())
                lifetimes[name] = {i + 1, {}};
        }
    }
    for (const std::string& name : outputs)
        noteUse(name, graph.nodes.size());
    return lifetimes;
}

std::set<std::string> liveAt(const Lifetimes& lifetimes, std::size_t cut)
{
    std::set<std::string> live;
    for (const auto& [name, lifetime] : lifetimes) {
        if (lifetime.first <= cut && lifetime.last >= cut)
            live.insert(name);
    }
    return live;
}

/// In each stretch of layers, before the one that the fewest values pass; and the graph's end.
std::vector<std::size_t> chooseCuts(const Model& model, const Lifetimes& lifetimes)
{
    const std::size_t nodes = model.graph().nodes.size();
    std::vector<std::ptrdiff_t> crossing(nodes + 2);
    for (const auto& [name, lifetime] : lifetimes) {
        if (lifetime.last) {
            ++crossing[lifetime.first];
            --crossing[*lifetime.last + 1];
        }
    }
    std::partial_sum(crossing.begin(), crossing.end(), crossing.begin());

    const std::span<const Layer> layers = model.layers();
    const std::size_t step = divideRoundingUp(layers.size(), wantedSegments);
    std::vector<std::size_t> cuts;
    for (std::size_t first = step; first < layers.size(); first += step) {
        const auto stretch = layers.subspan(first, std::min(step, layers.size() - first));
        const std::size_t cut = std::ranges::min_element(stretch, {}, [&](const Layer& layer) {
                                    return crossing[layer.node];
                                })->node;
        if (cut > (cuts.empty() ? 0 : cuts.back()))
            cuts.push_back(cut);
    }
    cuts.push_back(nodes);
    return cuts;
}

/// The part of `file` that makes `outputs` of `inputs`.
Session loadPart(const Runtime& runtime, GraphFile file, const std::vector<ValueInfo>& inputs,
                 const std::vector<std::string>& outputs, Execution execution, const Job& job)
{
    std::set<std::string> given;
    for (const ValueInfo& input : inputs)
        given.insert(input.name);
    const auto isGiven = [&given](const std::string& name) { return given.contains(name); };
    Graph& graph = file.graph;
    std::erase_if(graph.nodes,
                  [&](const Node& node) { return std::ranges::any_of(node.outputs, isGiven); });
    std::erase_if(graph.valueInfo, [&](const ValueInfo& info) { return isGiven(info.name); });
    graph.inputs = inputs;
    graph.outputs.clear();
    for (const std::string& name : outputs)
        graph.outputs.push_back({.name = name});
    removeDeadNodes(graph);
    removeUnusedConstants(graph);
    return runtime.load(std::move(file), execution, job);
}

/// With the lengths that all feeds agree on, which ONNX Runtime needs for some of its fusions.
std::vector<ValueInfo> typesOf(const std::vector<std::vector<NamedTensor>>& feeds)
{
    std::vector<ValueInfo> types;
    for (const auto& [name, tensor] : feeds.front())
        types.push_back({name, tensor.dtype(), tensor.shape()});
    for (const std::vector<NamedTensor>& values : feeds) {
        for (std::size_t i = 0; i < values.size(); ++i) {
            std::optional<Shape>& shape = types[i].shape;
            if (shape && shape->size() == values[i].tensor.rank())
                std::ranges::transform(*shape, values[i].tensor.shape(), shape->begin(),
                                       [](std::int64_t a, std::int64_t b) {
                                           return a == b ? a : ValueInfo::anyLength;
                                       });
            else
                shape.reset();
        }
    }
    return types;
}

std::size_t bytesOf(const std::vector<NamedTensor>& values)
{
    std::size_t bytes = 0;
    for (const NamedTensor& value : values)
        bytes += value.tensor.byteSize();
    return bytes;
}

} // namespace

Segments::Values Segments::Segment::run(Values values, const Job& job) const
{
    std::vector<Tensor> results;
    if (session)
        results = session->run(values, outputs, job);
    std::erase_if(values,
                  [this](const NamedTensor& value) { return !liveAfter.contains(value.name); });
    for (std::size_t i = 0; i < results.size(); ++i)
        values.push_back({outputs[i], results[i]});
    return values;
}

Segments::Segments(SharedRuntime runtime, const Model& model, std::vector<Feed> feeds,
                   std::vector<std::string> outputs, const Job& job)
    : m_runtime(std::move(runtime))
    , m_feeds(std::move(feeds))
    , m_outputs(std::move(outputs))
{
    const Lifetimes lifetimes = lifetimesIn(model.graph(), m_outputs);
    restart();
    for (const std::size_t cut : chooseCuts(model, lifetimes)) {
        const bool isLast = cut == model.graph().nodes.size();
        Segment segment{.end = cut,
                        .inputs = typesOf(m_values),
                        .liveAfter = isLast ? std::set(m_outputs.begin(), m_outputs.end())
                                            : liveAt(lifetimes, cut)};
        std::ranges::copy_if(
            segment.liveAfter, std::back_inserter(segment.outputs), [&](const std::string& name) {
                return std::ranges::count(segment.inputs, name, &ValueInfo::name) == 0;
            });
        if (!segment.outputs.empty()) {
            const Session session = loadPart(*m_runtime, model.file(), segment.inputs,
                                             segment.outputs, Execution::Deployed, job);
            // A sequence or a string cannot cross a cut.
            if (!isLast && !std::ranges::all_of(segment.outputs, [&](const std::string& name) {
                    return isConvertible(session->outputType(name));
                }))
                continue;
            segment.session = session;
        }
        const Values& largest = *std::ranges::max_element(m_values, {}, bytesOf);
        if (!isLast && bytesOf(segment.run(largest, job)) * m_feeds.size() > maxHeldBytes)
            continue;
        if (!isLast)
            advance(segment, job);
        m_segments.push_back(std::move(segment));
    }
    restart();
}

void Segments::restart()
{
    m_present = 0;
    m_values.clear();
    for (const Feed& feed : m_feeds) {
        m_values.push_back(feed.inputs);
        std::ranges::sort(m_values.back(), {}, &NamedTensor::name);
    }
}

void Segments::advance(const Segment& segment, const Job& job)
{
    const auto run = [&](std::size_t feed) {
        m_values[feed] = segment.run(std::move(m_values[feed]), job);
        // A session's memory never shrinks, so what is held must not lie in it.
        for (auto& [name, tensor] : m_values[feed])
            tensor = tensor.copied();
    };
    parallelFor(m_values.size(), run, maxFeedsInFlight);
    ++m_present;
}

bool Segments::presentHolds(std::size_t node) const
{
    return node < m_segments[m_present].end
        && (m_present == 0 || node >= m_segments[m_present - 1].end);
}

void Segments::moveTo(std::size_t node, const Job& job)
{
    if (node < m_segments[m_present].end && !presentHolds(node))
        restart();
    while (!presentHolds(node))
        advance(m_segments[m_present], job);
}

std::function<std::vector<Tensor>(std::size_t)> Segments::load(GraphFile changed,
                                                               Execution execution,
                                                               const Job& job) const
{
    Segment first = m_segments[m_present];
    if (first.session)
        first.session =
            loadPart(*m_runtime, std::move(changed), first.inputs, first.outputs, execution, job);
    return [this, first = std::move(first), &job](std::size_t feed) {
        Values values = first.run(m_values[feed], job);
        for (std::size_t i = m_present + 1; i < m_segments.size(); ++i)
            values = m_segments[i].run(std::move(values), job);
        std::vector<Tensor> outputs;
        outputs.reserve(m_outputs.size());
        for (const std::string& name : m_outputs)
            outputs.push_back(std::ranges::find(values, name, &NamedTensor::name)->tensor);
        return outputs;
    };
}

} // namespace quantscope
