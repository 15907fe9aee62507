#pragma once

#include "engine/model/graph_index.h"
#include "engine/runtime/runtime.h"

#include <set>

namespace quantscope {

/// Runs a graph a stretch at a time, on many feeds. It holds each feed's values between stretches,
/// so every node runs once however many stretches there are, and a layer's weight can be changed
/// until the stretch that runs it.
class CarriedRun {
public:
    /// `stops` are the results of all nodes whose first input will be asked for, each once.
    CarriedRun(SharedRuntime runtime, GraphFile file, Execution execution,
               const std::vector<std::string>& stops, std::vector<std::vector<NamedTensor>> feeds);

    /// Loads the stretch up to the nodes with these results. Every feed must then be advanced.
    void aimAt(const std::vector<std::string>& stops, const Job& job);

    /// Gives the first input of each of those nodes. Several feeds may advance at once.
    [[nodiscard]] std::vector<Tensor> advance(std::size_t feed, const Job& job);

    /// For the node with that result. `shift`, if any, is added to the result.
    void replaceWeight(const std::string& result, Tensor weight, std::optional<Tensor> shift);

    [[nodiscard]] std::size_t bytesHeldFor(std::size_t feed) const;

    /// Keeps the first feed, and every `step`th after it.
    void thin(std::size_t step);

private:
    using Values = std::map<std::string, Tensor>;

    struct Replacement {
        Tensor weight;
        std::optional<Tensor> shift;
    };

    [[nodiscard]] std::vector<std::string> inputsOf(const std::vector<std::string>& stops) const;

    /// Those that compute `names` from the values that are held.
    [[nodiscard]] std::set<std::size_t> nodesFor(std::vector<std::string> names) const;

    /// Returns whether all that the stretch leaves can be held. If not, asking again gets further.
    [[nodiscard]] bool tryToLoad(const std::set<std::size_t>& nodes, const Job& job);
    [[nodiscard]] GraphFile fileOf(const std::set<std::size_t>& nodes);

    SharedRuntime m_runtime;
    GraphIndex m_index;
    NamePool m_names;
    std::vector<Node> m_nodes;
    GraphFile m_empty; ///< All that a stretch's file has besides its nodes and values.
    Execution m_execution;
    std::vector<Values> m_values; ///< For each feed.
    std::map<std::size_t, Replacement> m_replacements;

    /// Nodes whose results are not held: constants, and types that no tensor can carry.
    std::set<std::size_t> m_repeated;
    /// For each value, the nodes and stops that have yet to read it.
    std::map<std::string, std::size_t> m_readersLeft;

    // The present stretch.
    std::vector<std::string> m_wanted;
    std::vector<std::string> m_inputs;
    std::vector<std::string> m_outputs;
    Session m_session;
};

} // namespace quantscope
