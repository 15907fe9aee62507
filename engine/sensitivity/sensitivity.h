#pragma once

// A small error e in some value moves a model's output by J e. A backward pass from a seed of
// random signs gives a gradient g at that value, and the mean of (g . e)^2 is the output's noise
// power. So sums of squared gradients, which depend on the float model and the data alone, predict
// the harm of any rounding. docs/diagnosis.md has the method and its limits.

#include "engine/metrics/task.h"
#include "engine/model/model.h"

#include <array>

namespace quantscope {

/// One input of a layer: `Layer::result`, and the input's number.
using Port = std::pair<std::string, std::size_t>;

/// The noise is the sum of `byChannel[n] * byPosition[k] * error[n, k]^2`, where k runs over all
/// that is not the weight's channel axis. A single number stands for all channels or positions.
struct WeightGain {
    std::vector<double> byChannel;
    std::vector<double> byPosition; ///< Its mean is 1.
};

/// The scales that runtimes find for 8 bits while a model runs.
enum class DynamicScale { Tensor, Token, Block, LongBlock };
constexpr std::size_t measuredBlockSize = 32;
constexpr std::size_t measuredLongBlockSize = 128;

/// The noise is the sum over channels of `varying * variance(error) + shared * mean(error)^2`,
/// since an error that all positions of a channel share does not average out. A value without a
/// fixed number of channels has one.
struct ValueGain {
    std::vector<double> varying;
    std::vector<double> shared;
    /// The noise itself, by DynamicScale, for a layer's input. These depend on each sample.
    std::vector<double> dynamic;
    /// The sum of `varying`, if all elements mattered as the greatest do. Those are the ones that a
    /// range clips, and before a maximum they are all that matters.
    double ofPeaks = 0;
};

/// How errors come out in one measure of a model's answers, as a share of its signal.
struct Gains {
    std::map<Port, WeightGain> weights;
    std::map<Port, ValueGain> inputs;        ///< Through that layer alone.
    std::map<std::string, ValueGain> values; ///< Through all their readers.
};

struct Sensitivity {
    /// Each of the first outputs is a measure of its own, and further ones join those in turn.
    static constexpr std::size_t outputMeasures = 3;
    /// After them comes the task's own loss: the KL divergence, 1 less the cosine or, for an output
    /// of probabilities, the noise that undecided answers would have.
    static constexpr std::size_t taskMeasure = outputMeasures;
    static constexpr std::size_t measureCount = outputMeasures + 1;

    std::size_t samples = 0;
    TaskKind task = TaskKind::None;
    std::array<Gains, measureCount> measures;

    /// The nodes that have no gradient. The quantizers before them were measured by trials.
    std::vector<Skipped> notPredicted;

    /// By `Layer::result`, and also for products that are no layers, such as a rotation's. A layer
    /// that the data never ran is missing, and nothing is known of it.
    std::map<std::string, LayerWork> work;
    double otherElements = 0; ///< Those that all other nodes write in a run.
    double nodesRun = 0;

    [[nodiscard]] bool hasTaskLoss() const
    {
        return task != TaskKind::None && !measures.back().weights.empty();
    }
};

} // namespace quantscope
