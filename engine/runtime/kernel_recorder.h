#pragma once

#include "engine/base/staged_output.h"
#include "engine/runtime/session.h"

namespace quantscope {

/// A node of the graph that ONNX Runtime really runs.
struct RecordedKernel {
    Node node;
    double milliseconds = 0; ///< In one run of the model, however often a loop repeats it.
};

/// Runs a model as deployed, and finds the time of each kernel.
class KernelRecorder {
public:
    KernelRecorder(const GraphFile& file, const Job& job);

    /// Returns the milliseconds that the whole run took.
    double run(const std::vector<NamedTensor>& inputs, const Job& job);

    /// The nodes that have run, with their median times. In place of a node that holds subgraphs
    /// stand the nodes of those.
    [[nodiscard]] std::vector<RecordedKernel> finish() &&;

private:
    StagedOutput m_scratch; ///< It is never committed.
    Session m_session;
    std::size_t m_runs = 0;
};

} // namespace quantscope
