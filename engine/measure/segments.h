#pragma once

#include "engine/data/sample_source.h"
#include "engine/model/model.h"
#include "engine/runtime/runtime.h"

#include <set>

namespace quantscope {

/// A float model cut into segments that run one after another, so that a change to one layer costs
/// the loading of one segment and no run of those before it.
///
/// It holds each feed's values at one cut, which `moveTo()` moves: cheaply forwards, and from the
/// start again backwards.
class Segments {
public:
    /// Runs the model once. `outputs` are the graph outputs that are wanted.
    Segments(SharedRuntime runtime, const Model& model, std::vector<Feed> feeds,
             std::vector<std::string> outputs, const Job& job);

    /// To the start of the segment that holds the main graph's node at that place.
    void moveTo(std::size_t node, const Job& job);
    [[nodiscard]] bool presentHolds(std::size_t node) const;

    /// For each feed, the outputs when the present segment is taken from `changed`, a form of the
    /// model that differs only there. Throws if that does not load or run.
    [[nodiscard]] std::vector<std::vector<Tensor>> run(GraphFile changed, Execution execution,
                                                       const Job& job) const;

    /// As `run()`, but one feed at a time: the result gives the outputs of the feed at that place.
    /// It is valid until the next `moveTo()`, and `job` must outlive it.
    [[nodiscard]] std::function<std::vector<Tensor>(std::size_t)> load(GraphFile changed,
                                                                       Execution execution,
                                                                       const Job& job) const;

private:
    using Values = std::vector<NamedTensor>;

    struct Segment {
        std::size_t end = 0; ///< The place of the node after it.
        std::vector<ValueInfo> inputs;
        std::vector<std::string> outputs;
        std::set<std::string> liveAfter; ///< Its outputs, and the inputs that later nodes read.
        Session session;                 ///< Null where it has no outputs.

        [[nodiscard]] Values run(Values values, const Job& job) const;
    };

    void restart();
    void advance(const Segment& segment, const Job& job);

    SharedRuntime m_runtime;
    std::vector<Feed> m_feeds;
    std::vector<std::string> m_outputs;
    std::vector<Segment> m_segments;
    std::size_t m_present = 0;
    std::vector<Values> m_values; ///< For each feed.
};

} // namespace quantscope
