#include "engine/recover/carried_run.h"

#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

std::set<std::string> namesReadBy(const Node& node)
{
    const std::vector<std::string> captured = capturedNames(node);
    std::set names(captured.begin(), captured.end());
    names.insert(node.inputs.begin(), node.inputs.end());
    names.erase("");
    return names;
}

} // namespace

CarriedRun::CarriedRun(SharedRuntime runtime, GraphFile file, Execution execution,
                       const std::vector<std::string>& stops,
                       std::vector<std::vector<NamedTensor>> feeds)
    : m_runtime(std::move(runtime))
    , m_index(file.graph)
    , m_names(file.graph)
    , m_nodes(std::exchange(file.graph.nodes, {}))
    , m_empty(std::move(file))
    , m_execution(execution)
{
    Graph& graph = m_empty.graph;
    graph = {.name = graph.name,
             .unparsedInitializers = graph.unparsedInitializers,
             .unparsed = graph.unparsed};
    for (std::vector<NamedTensor>& feed : feeds) {
        Values& values = m_values.emplace_back();
        for (auto& [name, tensor] : feed)
            values.emplace(name, std::move(tensor));
    }
    const std::vector<std::string> wanted = inputsOf(stops);
    for (const std::string& name : wanted)
        ++m_readersLeft[name];
    for (const std::size_t place : nodesFor(wanted)) {
        bool varies = false;
        for (const std::string& name : namesReadBy(m_nodes[place])) {
            ++m_readersLeft[name];
            const std::optional<std::size_t> producer = m_index.producer(name);
            varies = varies
                || (producer ? !m_repeated.contains(*producer) : m_values.front().contains(name));
        }
        if (!varies)
            m_repeated.insert(place);
    }
}

std::vector<std::string> CarriedRun::inputsOf(const std::vector<std::string>& stops) const
{
    std::vector<std::string> names(stops.size());
    std::ranges::transform(stops, names.begin(), [this](const std::string& result) {
        return m_nodes.at(m_index.producer(result).value_or(SIZE_MAX)).input(0);
    });
    return names;
}

std::set<std::size_t> CarriedRun::nodesFor(std::vector<std::string> names) const
{
    std::set<std::size_t> nodes;
    while (!names.empty()) {
        const std::optional<std::size_t> producer =
            m_values.front().contains(names.back()) ? std::nullopt : m_index.producer(names.back());
        names.pop_back();
        if (producer && nodes.insert(*producer).second)
            std::ranges::copy(namesReadBy(m_nodes[*producer]), std::back_inserter(names));
    }
    return nodes;
}

GraphFile CarriedRun::fileOf(const std::set<std::size_t>& nodes)
{
    GraphFile file = m_empty;
    Graph& graph = file.graph;
    std::set<std::string> read;
    std::set<std::string> written;
    for (const std::size_t place : nodes) {
        Node node = m_nodes[place];
        written.insert(node.outputs.begin(), node.outputs.end());
        std::optional<Node> add;
        if (const auto found = m_replacements.find(place); found != m_replacements.end()) {
            const auto& [weight, shift] = found->second;
            node.inputs[1] = m_names.fresh(node.output() + "_weight");
            graph.initializers.push_back({node.inputs[1], weight});
            if (shift) {
                add = {"Add",
                       {m_names.fresh(node.output()), m_names.fresh(node.output() + "_shift")},
                       node.outputs};
                node.outputs = {add->inputs[0]};
                graph.initializers.push_back({add->inputs[1], *shift});
            }
        }
        read.merge(namesReadBy(node));
        graph.nodes.push_back(std::move(node));
        if (add)
            graph.nodes.push_back(*std::move(add));
    }
    m_inputs.clear();
    for (const std::string& name : read) {
        if (const Tensor* constant = m_index.constant(name)) {
            graph.initializers.push_back({name, *constant});
        } else if (m_values.front().contains(name) && !written.contains(name)) {
            graph.inputs.push_back({name, m_values.front().at(name).dtype()});
            m_inputs.push_back(name);
        }
    }
    return file;
}

bool CarriedRun::tryToLoad(const std::set<std::size_t>& nodes, const Job& job)
{
    std::map<std::string, std::size_t> reads;
    for (const std::size_t place : nodes) {
        for (const std::string& name : namesReadBy(m_nodes[place]))
            reads[name] += m_repeated.contains(place) ? 0 : 1;
    }
    m_outputs.clear();
    for (const std::size_t place : nodes) {
        std::ranges::copy_if(
            m_nodes[place].outputs, std::back_inserter(m_outputs), [&](const std::string& name) {
                return m_repeated.contains(place) ? std::ranges::count(m_wanted, name) > 0
                                                  : m_readersLeft[name] > reads[name];
            });
    }
    m_session.reset();
    m_session = m_runtime->load(fileOf(nodes), m_execution, job, m_outputs);
    bool isHeld = true;
    for (const std::string& name : m_outputs) {
        if (!isConvertible(m_session->outputType(name))
            && m_repeated.insert(m_index.producer(name).value_or(0)).second)
            isHeld = false;
    }
    if (!isHeld)
        return false;
    for (const auto& [name, count] : reads)
        m_readersLeft[name] -= std::min(count, m_readersLeft[name]);
    std::erase_if(m_replacements, [&](const auto& entry) {
        return nodes.contains(entry.first) && !m_repeated.contains(entry.first);
    });
    return true;
}

void CarriedRun::aimAt(const std::vector<std::string>& stops, const Job& job)
{
    m_wanted = inputsOf(stops);
    m_session.reset();
    const std::set<std::size_t> nodes = nodesFor(m_wanted);
    for (bool isLoaded = nodes.empty(); !isLoaded;)
        isLoaded = tryToLoad(nodes, job);
    for (const std::string& name : m_wanted)
        --m_readersLeft[name];
}

std::vector<Tensor> CarriedRun::advance(std::size_t feed, const Job& job)
{
    Values& values = m_values[feed];
    if (m_session) {
        std::vector<NamedTensor> inputs;
        inputs.reserve(m_inputs.size());
        for (const std::string& name : m_inputs)
            inputs.push_back({name, values.at(name)});
        const std::vector<Tensor> results = m_session->run(inputs, m_outputs, job);
        // A session's memory never shrinks, so what is held must not lie in it.
        for (std::size_t i = 0; i < results.size(); ++i)
            values.insert_or_assign(m_outputs[i], results[i].copied());
    }
    std::vector<Tensor> wanted(m_wanted.size());
    std::ranges::transform(m_wanted, wanted.begin(),
                           [&](const std::string& name) { return values.at(name); });
    std::erase_if(values, [this](const auto& value) {
        const auto readers = m_readersLeft.find(value.first);
        return readers == m_readersLeft.end() || readers->second == 0;
    });
    return wanted;
}

void CarriedRun::replaceWeight(const std::string& result, Tensor weight,
                               std::optional<Tensor> shift)
{
    // A layer that feeds no other is never run.
    if (m_readersLeft[result] > 0)
        m_replacements.emplace(m_index.producer(result).value_or(0),
                               Replacement{std::move(weight), std::move(shift)});
}

std::size_t CarriedRun::bytesHeldFor(std::size_t feed) const
{
    std::size_t bytes = 0;
    for (const auto& [name, tensor] : m_values[feed])
        bytes += tensor.byteSize();
    return bytes;
}

void CarriedRun::thin(std::size_t step)
{
    std::vector<Values> kept;
    for (std::size_t feed = 0; feed < m_values.size(); feed += step)
        kept.push_back(std::move(m_values[feed]));
    m_values = std::move(kept);
}

} // namespace quantscope
