#include "engine/model/graph_overlay.h"

#include "engine/base/text.h"
#include "engine/model/graph_edits.h"
#include "engine/model/graph_index.h"

#include <algorithm>
#include <deque>
#include <set>

namespace quantscope {
namespace {

/// One of the two graphs, with what its nodes are compared by.
struct OverlaySide {
    OverlaySide(const Graph& own, ConstantKeys& keys)
        : graph(own)
        , index(own)
        , partners(own.nodes.size())
    {
        for (const auto& [name, tensor] : graph.initializers)
            constants.emplace(name, keys.keyOf(tensor));
        for (const Node& node : graph.nodes) {
            operations.push_back(keys.operationOf(node));
            const auto isData = [this](const std::string& name) {
                const std::optional<std::size_t> maker = index.producer(name);
                return isWeight(name) || (maker && carriesData[*maker]);
            };
            carriesData.push_back(!node.isAnyOf({"Shape", "Size"})
                                  && std::ranges::any_of(node.inputs, isData));
        }
    }

    [[nodiscard]] bool isWeight(const std::string& name) const
    {
        const Tensor* tensor = index.constant(name);
        return tensor != nullptr && tensor->rank() >= 2 && tensor->size() > 1;
    }

    /// The operation and its weights. It is empty for a node that reads none.
    [[nodiscard]] std::string weightedKeyOf(std::size_t node) const
    {
        std::string weights;
        for (const std::string& input : graph.nodes[node].inputs)
            weights += isWeight(input) ? constants.at(input) : " ";
        const bool hasWeight = weights.size() > graph.nodes[node].inputs.size();
        return hasWeight && !operations[node].empty() ? operations[node] + weights : "";
    }

    const Graph& graph;
    GraphIndex index;
    std::unordered_map<std::string, std::string> constants;
    std::vector<std::string> operations;
    std::vector<bool>
        carriesData; ///< Whether a node's result follows from weights, and not shapes.
    std::vector<std::optional<std::size_t>> partners;
};

/// Any pairing of nodes with the same operation is right, since an If makes up for each input that
/// differs. A good one needs few Ifs, and puts none between a layer and its normalization or bias.
class Overlay {
public:
    Overlay(const Graph& graph, const Graph& other, std::string condition)
        : m_own(graph, m_keys)
        , m_other(other, m_keys)
        , m_condition(std::move(condition))
    {
        for (const auto& [name, tensor] : graph.initializers)
            m_constantByKey.emplace(m_own.constants.at(name), name);
        pairByWeights();
        pairProducers();
        pairRepeats();
    }

    [[nodiscard]] Graph merged(std::unordered_set<std::string>& shared)
    {
        Graph result = m_own.graph;
        for (std::size_t i = 0; i < result.nodes.size(); ++i) {
            const std::optional<std::size_t> partner = m_own.partners[i];
            if (!partner)
                continue;
            Node& node = result.nodes[i];
            shared.insert(node.name);
            for (std::size_t k = 0; k < node.inputs.size(); ++k)
                node.inputs[k] = chosen(node.inputs[k], m_other.graph.nodes[*partner].inputs[k]);
        }
        for (std::size_t i = 0; i < m_other.graph.outputs.size(); ++i) {
            std::string& name = result.outputs.at(i).name;
            if (const std::string& other = m_other.graph.outputs[i].name; !other.empty())
                name = chosen(name, other);
        }
        std::ranges::move(m_choices, std::back_inserter(result.nodes));
        std::ranges::copy(m_other.graph.initializers, std::back_inserter(result.initializers));
        removeUnusedConstants(result);
        return result;
    }

private:
    void pair(std::size_t own, std::size_t other)
    {
        m_own.partners[own] = other;
        m_other.partners[other] = own;
        const std::vector<std::string>& outputs = m_other.graph.nodes[other].outputs;
        for (std::size_t i = 0; i < outputs.size(); ++i)
            m_shared.emplace(outputs[i], m_own.graph.nodes[own].outputs[i]);
    }

    void pairByWeights()
    {
        std::unordered_map<std::string, std::deque<std::size_t>> waiting;
        for (std::size_t i = 0; i < m_own.partners.size(); ++i)
            waiting[m_own.weightedKeyOf(i)].push_back(i);
        waiting.erase("");
        for (std::size_t i = 0; i < m_other.partners.size(); ++i) {
            if (std::deque<std::size_t>& same = waiting[m_other.weightedKeyOf(i)]; !same.empty()) {
                pair(same.front(), i);
                same.pop_front();
            }
        }
    }

    /// Follows the data back from the outputs and from each pair, for as long as both agree.
    void pairProducers()
    {
        std::deque<std::pair<std::string, std::string>> values;
        const auto addInputs = [&](std::size_t own, std::size_t other) {
            for (std::size_t k = 0; const std::string& input : m_own.graph.nodes[own].inputs)
                values.emplace_back(input, m_other.graph.nodes[other].inputs[k++]);
        };
        values.emplace_back(m_own.graph.outputs.at(0).name, m_other.graph.outputs.at(0).name);
        for (std::size_t i = 0; i < m_own.partners.size(); ++i) {
            if (const std::optional<std::size_t> partner = m_own.partners[i])
                addInputs(i, *partner);
        }
        for (; !values.empty(); values.pop_front()) {
            const std::optional<std::size_t> own = m_own.index.producer(values.front().first);
            const std::optional<std::size_t> other = m_other.index.producer(values.front().second);
            if (own && other && !m_own.partners[*own] && !m_other.partners[*other]
                && m_own.carriesData[*own] && m_other.carriesData[*other]
                && !m_own.operations[*own].empty()
                && m_own.operations[*own] == m_other.operations[*other]) {
                pair(*own, *other);
                addInputs(*own, *other);
            }
        }
    }

    /// Pairs the nodes that do the same to the same values.
    void pairRepeats()
    {
        const auto keyOf = [this](const OverlaySide& side, std::size_t node) {
            std::string key = side.operations[node];
            for (const std::string& input : side.graph.nodes[node].inputs)
                key += '\n' + valueKeyOf(side, input);
            return key;
        };
        std::unordered_map<std::string, std::size_t> free;
        for (std::size_t i = 0; i < m_own.partners.size(); ++i) {
            if (!m_own.partners[i] && !m_own.operations[i].empty())
                free.emplace(keyOf(m_own, i), i);
        }
        for (std::size_t i = 0; i < m_other.partners.size(); ++i) {
            if (const auto same = free.find(keyOf(m_other, i));
                !m_other.partners[i] && same != free.end() && !m_own.partners[same->second])
                pair(same->second, i);
        }
    }

    [[nodiscard]] std::string valueKeyOf(const OverlaySide& side, const std::string& value) const
    {
        const auto constant = side.constants.find(value);
        return constant != side.constants.end() ? constant->second : inResult(value);
    }

    /// Returns the name that a value of the other graph has in the result.
    [[nodiscard]] std::string inResult(const std::string& value) const
    {
        if (const auto constant = m_other.constants.find(value);
            constant != m_other.constants.end() && m_constantByKey.contains(constant->second))
            return m_constantByKey.at(constant->second);
        const auto shared = m_shared.find(value);
        return shared != m_shared.end() ? shared->second : value;
    }

    /// Returns the nodes that make the value from inputs, constants and the shared nodes' results.
    [[nodiscard]] std::vector<Node> ownNodesBehind(const std::string& value) const
    {
        std::set<std::size_t> places;
        ValueRenames renames;
        for (std::vector<std::string> open{value}; !open.empty();) {
            const std::string name = open.back();
            open.pop_back();
            renames.emplace(name, inResult(name));
            const std::optional<std::size_t> maker = m_other.index.producer(name);
            if (!maker || m_other.partners[*maker] || !places.insert(*maker).second)
                continue;
            std::ranges::copy(m_other.graph.nodes[*maker].inputs, std::back_inserter(open));
            std::ranges::move(capturedNames(m_other.graph.nodes[*maker]), std::back_inserter(open));
        }
        Graph cone;
        for (const std::size_t place : places)
            cone.nodes.push_back(m_other.graph.nodes[place]);
        renameValues(cone, renames);
        return std::move(cone.nodes);
    }

    /// Returns a value that is `other` while the condition holds, and else `own`.
    std::string chosen(const std::string& own, const std::string& other)
    {
        if (valueKeyOf(m_own, own) == valueKeyOf(m_other, other))
            return own;
        const auto [known, isNew] = m_chosen.try_emplace({own, inResult(other)});
        if (!isNew)
            return known->second;
        const std::optional<std::size_t> maker = m_own.index.producer(own);
        const std::string name =
            concat(maker ? m_own.graph.nodes[*maker].name : own, "_or_cached_", m_chosen.size());
        const auto branchOf = [&name](const char* side, std::vector<Node> nodes,
                                      const std::string& value) {
            const std::string result = concat(name, '_', side);
            nodes.push_back({"Identity", {value}, {result}});
            return Graph{.name = side,
                         .attributeName = concat(side, "_branch"),
                         .nodes = std::move(nodes),
                         .outputs = {{result}}};
        };
        m_choices.push_back({.op = "If",
                             .inputs = {m_condition},
                             .outputs = {name},
                             .name = name,
                             .subgraphs = {branchOf("then", ownNodesBehind(other), inResult(other)),
                                           branchOf("else", {}, own)}});
        return known->second = name;
    }

    ConstantKeys m_keys;
    OverlaySide m_own;
    OverlaySide m_other;
    std::string m_condition;
    std::unordered_map<std::string, std::string> m_constantByKey;
    ValueRenames m_shared; ///< From the results of the other graph's paired nodes.
    std::map<std::pair<std::string, std::string>, std::string> m_chosen;
    std::vector<Node> m_choices;
};

} // namespace

std::unordered_set<std::string> overlayGraph(Graph& graph, const Graph& other,
                                             const std::string& condition)
{
    std::unordered_set<std::string> shared;
    graph = Overlay(graph, other, condition).merged(shared);
    return shared;
}

} // namespace quantscope
