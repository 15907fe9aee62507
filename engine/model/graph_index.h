#pragma once

#include "engine/model/graph.h"

#include <unordered_map>
#include <unordered_set>

namespace quantscope {

/// Who writes and who reads each value of one graph, by position in its list of nodes.
class GraphIndex {
public:
    struct Use {
        std::size_t node;
        std::size_t input;
    };

    explicit GraphIndex(const Graph& graph);

    [[nodiscard]] std::optional<std::size_t> producer(const std::string& value) const;
    [[nodiscard]] const std::vector<Use>& uses(const std::string& value) const;

    /// Null unless `value` is an initializer.
    [[nodiscard]] const Tensor* constant(const std::string& value) const;

    /// Whether `value` is a graph output or is read by a subgraph, so that it must stay as it is.
    [[nodiscard]] bool escapes(const std::string& value) const
    {
        return m_escaping.contains(value);
    }

    /// The one place that reads `value`, if there is just one and the value does not escape.
    [[nodiscard]] std::optional<Use> soleUse(const std::string& value) const;

private:
    std::unordered_map<std::string, std::size_t> m_producers;
    std::unordered_map<std::string, std::vector<Use>> m_uses;
    std::unordered_map<std::string, Tensor> m_constants;
    std::unordered_set<std::string> m_escaping;
};

/// Hands out names that no value or node of a graph, or of its subgraphs, has.
class NamePool {
public:
    explicit NamePool(const Graph& graph);

    /// `wanted` if it is free, otherwise `wanted` with a number after it.
    [[nodiscard]] std::string fresh(const std::string& wanted);

private:
    std::unordered_set<std::string> m_taken;
    std::unordered_map<std::string, std::size_t> m_lastNumber;
};

} // namespace quantscope
