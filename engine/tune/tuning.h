#pragma once

#include "engine/workspace/workspace.h"

namespace quantscope {

struct Goal {
    enum class Kind {
        MinSqnr,      ///< In dB, of the worst output.
        MaxDrop,      ///< In points of top-1. Without labels, every changed answer counts as lost.
        MaxSize,      ///< In bytes.
        MinAgreement, ///< These three are as in Thresholds.
        MinCosine,
        MaxKl,
    };

    Kind kind = Kind::MinSqnr;
    double value = 30;
};

/// "an SQNR of at least 30 dB".
[[nodiscard]] std::string describe(const Goal& goal);

/// In points; nothing where the model gives no class scores.
[[nodiscard]] std::optional<double> dropOf(const Comparison& comparison);

/// A recipe whose exported graph has been run.
struct TradeOff {
    Recipe recipe;
    std::uint64_t bytes = 0;
    Comparison figures; ///< On samples that the search was fitted to.
};

struct Tuning {
    std::uint64_t floatBytes = 0;
    std::vector<TradeOff> points; ///< From the smallest to the most accurate.

    // These are set at the end.
    std::optional<std::size_t>
        answer;       ///< Among the points. If the goal is not reached, the nearest.
    Comparison check; ///< Of the answer, on the other samples.
    bool reached = false;
};

/// Finds the smallest model that meets a goal of accuracy, or the most accurate within a size. What
/// the rules of `recipe` set is kept. `onUpdate` gets the points as they come.
///
/// It fits to the calibration data and checks on the evaluation data. Where those are the same, it
/// holds a third back. Throws if that leaves nothing, or the goal cannot be judged.
[[nodiscard]] Tuning tune(const Workspace& workspace, const Recipe& recipe, const Goal& goal,
                          const Job& job = {},
                          const std::function<void(const Tuning&)>& onUpdate = {});

/// How many layers get each pair of schemes, the commonest first.
[[nodiscard]] std::vector<std::pair<LayerSchemes, std::size_t>> countSchemes(
    const Recipe& recipe, const std::vector<Layer>& layers);

} // namespace quantscope
