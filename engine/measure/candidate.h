#pragma once

#include "engine/plan/plan.h"

namespace quantscope {

/// A plan to measure. Its model may be a rewritten form of the float model that it is judged by.
struct Candidate {
    const Model& model;
    const Plan& plan;
    const Backend& backend;

    /// The graph that the export holds, with float operators where ONNX Runtime has no kernel.
    [[nodiscard]] GraphFile runnableGraph(const Job& job) const;
};

} // namespace quantscope
