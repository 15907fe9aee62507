#include "engine/model/graph_index.h"

namespace quantscope {

GraphIndex::GraphIndex(const Graph& graph)
{
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        const Node& node = graph.nodes[i];
        for (std::size_t input = 0; input < node.inputs.size(); ++input)
            m_uses[node.inputs[input]].push_back({i, input});
        for (const std::string& output : node.outputs)
            m_producers.emplace(output, i);
        for (std::string& name : capturedNames(node))
            m_escaping.insert(std::move(name));
    }
    m_uses.erase("");
    m_producers.erase("");
    for (const NamedTensor& initializer : graph.initializers)
        m_constants.emplace(initializer.name, initializer.tensor);
    for (const ValueInfo& output : graph.outputs)
        m_escaping.insert(output.name);
}

std::optional<std::size_t> GraphIndex::producer(const std::string& value) const
{
    const auto found = m_producers.find(value);
    return found == m_producers.end() ? std::nullopt : std::optional(found->second);
}

const std::vector<GraphIndex::Use>& GraphIndex::uses(const std::string& value) const
{
    static const std::vector<Use> none;
    const auto found = m_uses.find(value);
    return found == m_uses.end() ? none : found->second;
}

const Tensor* GraphIndex::constant(const std::string& value) const
{
    const auto found = m_constants.find(value);
    return found == m_constants.end() ? nullptr : &found->second;
}

std::optional<GraphIndex::Use> GraphIndex::soleUse(const std::string& value) const
{
    const std::vector<Use>& all = uses(value);
    return all.size() == 1 && !escapes(value) ? std::optional(all.front()) : std::nullopt;
}

NamePool::NamePool(const Graph& graph)
{
    forEachGraph(graph, [this](const Graph& each) {
        for (const Node& node : each.nodes) {
            m_taken.insert(node.name);
            m_taken.insert(node.outputs.begin(), node.outputs.end());
        }
        for (const NamedTensor& initializer : each.initializers)
            m_taken.insert(initializer.name);
        m_taken.insert(each.unparsedInitializers.begin(), each.unparsedInitializers.end());
        for (const auto* declared : {&each.inputs, &each.valueInfo}) {
            for (const ValueInfo& info : *declared)
                m_taken.insert(info.name);
        }
    });
}

std::string NamePool::fresh(const std::string& wanted)
{
    std::string name = wanted;
    while (!m_taken.insert(name).second)
        name = wanted + '_' + std::to_string(++m_lastNumber[wanted]);
    return name;
}

} // namespace quantscope
