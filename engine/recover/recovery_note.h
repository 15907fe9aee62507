#pragma once

#include "engine/plan/recovery_steps.h"
#include "engine/quant/error_stats.h"

#include <optional>

namespace quantscope {

/// What one step of recovery has done to one layer, or why it has not.
struct RecoveryNote {
    /// Of the layer's result, with the step and without.
    struct Figures {
        Sqnr before;
        Sqnr after;
    };

    std::string id;
    RecoveryStep step = RecoveryStep::Bias;
    bool isApplied = false;
    std::string detail;             ///< A clause: how, or why not.
    std::optional<Figures> figures; ///< Unset where the step was not tried.

    /// "18.2 dB -> 24.0 dB"; empty without figures.
    [[nodiscard]] std::string change(std::string_view arrow = "->") const;
};

/// "bias on 14 of 14 layers, gptq on 13 of 14 layers".
[[nodiscard]] std::string summaryOf(const std::vector<RecoveryNote>& notes);

} // namespace quantscope
