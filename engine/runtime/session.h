#pragma once

#include "engine/base/job.h"
#include "engine/model/graph.h"

namespace quantscope {

enum class Execution {
    Deployed, ///< Under the runtime's default optimizations, as users will run the file.
    Exact,    ///< Node by node, with nothing fused.
    Emulated, ///< The same, for a graph in which float operators stand in for missing kernels.
    Rounded,  ///< With every float16 result rounded, which a CPU does not do by itself.
};

[[nodiscard]] std::string_view nameOf(Execution execution);

/// What follows "run": "as deployed".
[[nodiscard]] std::string_view describe(Execution execution);

struct NodeOnCpu {
    std::string id;
    std::string op;
};

/// A sentence that counts them by operator, and names the first of each.
[[nodiscard]] std::string describe(const std::vector<NodeOnCpu>& nodes);

/// Reads the clock by which runs are timed: the thread's own, unless the work is done elsewhere.
[[nodiscard]] double millisecondsSpent(bool isElsewhere);

/// A model that a Runtime has loaded.
///
/// A run uses one thread, because float sums vary with the way that work is shared out. Callers get
/// their parallelism by running several feeds at once, which is safe.
///
/// An operator that draws random numbers gets the same ones in every run and in every form of the
/// model, so that two models differ only by what was done to them.
class LoadedModel {
public:
    virtual ~LoadedModel() = default;

    /// Of an output, as the runtime has inferred it. Undefined for anything but a tensor.
    [[nodiscard]] virtual DType outputType(const std::string& name) const = 0;

    /// The same, but for a sequence or a map of numbers it is the type of those.
    [[nodiscard]] virtual DType elementType(const std::string& name) const = 0;

    /// The values named in `outputs`, which must have an `elementType()`. A sequence or a map comes
    /// as one tensor of all its numbers.
    [[nodiscard]] virtual std::vector<Tensor> run(const std::vector<NamedTensor>& inputs,
                                                  const std::vector<std::string>& outputs,
                                                  const Job& job = {}) const = 0;

    /// Runs the model for all its outputs, and returns the milliseconds that took. On the CPU
    /// they are the thread's own time, which other programs hardly add to.
    [[nodiscard]] virtual double timeRun(const std::vector<NamedTensor>& inputs,
                                         const Job& job = {}) const = 0;

    /// The nodes that a plugin provider has not taken, after the runtime's own optimizations. It is
    /// unset without a plugin, and for a library that does not tell.
    [[nodiscard]] virtual std::optional<std::vector<NodeOnCpu>> leftToCpu() const { return {}; }
};

/// The model stays loaded for as long as anyone holds its session.
using Session = std::shared_ptr<const LoadedModel>;

} // namespace quantscope
