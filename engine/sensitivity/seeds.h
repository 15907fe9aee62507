#pragma once

#include "engine/data/sample_source.h"
#include "engine/metrics/task_spec.h"
#include "engine/sensitivity/forward_run.h"

namespace quantscope {

/// A random direction in one of a run's values. The square of an error's product with it is, on
/// average, the loss that the error causes.
struct Seed {
    Tape::Id value;
    Tensor direction;
    Tensor original;           ///< The value itself.
    std::size_t rowLength = 1; ///< So many consecutive elements are drawn together.
};

/// The seeds of one measure. Its loss is its noise divided by its signal.
struct MeasureSeeds {
    std::vector<Seed> seeds;
    double signal = 0;
};

/// Which random signs a run gets. The repeats of one number are orthogonal to each other, so a few
/// of them cover a narrow output exactly.
struct Draw {
    std::size_t number = 0;
    std::size_t repeat = 0;
};

using AllSeeds = std::array<MeasureSeeds, Sensitivity::measureCount>;

/// Whether all its values lie from 0 to 1.
[[nodiscard]] bool holdsProbabilities(const Tensor& output);

/// Seeds the task's outputs, without their padding. Where a node after the last layers turns floats
/// into integers, as ArgMax and NonMaxSuppression do, it seeds those floats. A first output that is
/// a pooled embedding needs no seed for its cosine.
[[nodiscard]] AllSeeds seedsFor(const ForwardRun& run, const TaskSpec& task, const Feed& feed,
                                Draw draw);

} // namespace quantscope
