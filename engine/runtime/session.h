#pragma once

#include "engine/base/input_file.h"
#include "engine/base/job.h"
#include "engine/model/graph.h"

namespace quantscope {

enum class Execution {
    Deployed, ///< Under ONNX Runtime's default optimizations, as users will run the file.
    Exact,    ///< Node by node, with nothing fused.
    Emulated, ///< The same, for a graph in which float operators stand in for missing kernels.
};

[[nodiscard]] std::string_view nameOf(Execution execution);

/// Of the ONNX Runtime that is in use.
[[nodiscard]] std::string runtimeVersion();

/// What follows "run": "as deployed".
[[nodiscard]] std::string_view describe(Execution execution);

/// The nodes that ONNX Runtime makes of the main graph, before it changes any layout for the CPU at
/// hand.
[[nodiscard]] std::vector<Node> fusedNodes(const GraphFile& file, const Job& job = {});

/// A model loaded into ONNX Runtime, on the CPU unless the user has chosen another provider.
///
/// A run uses one thread, because ONNX Runtime's float sums vary with the way it shares out work.
/// Callers get their parallelism by running several feeds at once, which is safe.
///
/// An operator that draws random numbers gets the same ones in every run and in every form of the
/// model, so that two models differ only by what was done to them.
///
/// A job that is stopped does not wait for a model to load. ONNX Runtime may then go on loading it
/// on a thread of its own for a while, and its result is dropped.
class Session {
public:
    /// `observed` are inner values that `run()` should be able to return as well.
    Session(GraphFile file, Execution execution, const std::vector<std::string>& observed = {},
            const Job& job = {});

    /// Loads the file itself, as any other program would.
    Session(const Path& path, Execution execution, const Job& job = {});

    /// On the CPU whatever the provider, for work that is not the running of a user's model.
    [[nodiscard]] static Session onCpu(const GraphFile& file, Execution execution);

    /// Of an output, as ONNX Runtime has inferred it. Undefined for anything but a tensor.
    [[nodiscard]] DType outputType(const std::string& name) const;

    /// The same, but for a sequence or a map of numbers it is the type of those.
    [[nodiscard]] DType elementType(const std::string& name) const;

    /// The values named in `outputs`, which must have an `elementType()`. A sequence or a map comes
    /// as one tensor of all its numbers.
    [[nodiscard]] std::vector<Tensor> run(const std::vector<NamedTensor>& inputs,
                                          const std::vector<std::string>& outputs,
                                          const Job& job = {}) const;

    /// Runs the model for all its outputs, and returns the milliseconds that took. On the CPU
    /// they are the thread's own time, which other programs hardly add to.
    [[nodiscard]] double timeRun(const std::vector<NamedTensor>& inputs, const Job& job = {}) const;

    /// As deployed, and recording the time of every kernel. The graph that ONNX Runtime makes of
    /// `file` is written to `optimized`, and the record beside it.
    [[nodiscard]] static Session recording(const GraphFile& file, const Path& optimized,
                                           const Job& job = {});

    /// Of such a session: ends the recording, and returns its file, in Chrome's trace format.
    [[nodiscard]] Path finishRecording() const;

private:
    Session();

    struct State;
    std::shared_ptr<State> m_state;
};

} // namespace quantscope
