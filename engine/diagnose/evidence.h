#pragma once

// What a layer's weights and inputs show of why quantizing them does harm. docs/diagnosis.md gives
// the thresholds.

#include "engine/workspace/workspace.h"

namespace quantscope {

/// Causes first, and then what may be their symptoms.
enum class Cause {
    NonFinite,
    Coverage,
    BiasOverflow,
    DeadChannel,
    ChannelRanges,
    Outliers,
    Clipping,
    RoundedToZero,
    FewCodes,
};

/// "dead_channel".
[[nodiscard]] std::string_view nameOf(Cause cause);

/// "Dead channel".
[[nodiscard]] std::string_view titleOf(Cause cause);

struct Evidence {
    Cause cause;
    Role role;                        ///< Whose scheme to change.
    std::string text;                 ///< Sentences, with the figures.
    std::optional<Range> neededRange; ///< Where the evidence says what the range should be.
    bool isHint = false;              ///< Whether it counts only if that range is measured to help.
    std::string result;               ///< The value, where it is about a result and not an input.
};

/// In the order of `Cause`, for the layer's weights and inputs and, if it is not empty, for its
/// `result`. `evaluated` summarizes the evaluation data; it is null where that is the calibration
/// data.
[[nodiscard]] std::vector<Evidence> gatherEvidence(const Workspace& workspace, const Plan& whole,
                                                   std::size_t layer, const std::string& result,
                                                   const Calibration* evaluated, const Job& job);

} // namespace quantscope
