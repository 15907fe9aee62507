#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace quantscope {

/// The ways of winning accuracy back; see docs/recovery.md.
enum class RecoveryStep { Equalize, Smooth, Bias, Gptq, Learned, Rotate };

/// Every step, in the order in which they run.
inline constexpr std::array recoveryOrder{RecoveryStep::Equalize, RecoveryStep::Smooth,
                                          RecoveryStep::Rotate,   RecoveryStep::Bias,
                                          RecoveryStep::Gptq,     RecoveryStep::Learned};

/// The five steps of version 0.1, for programs that count on their number.
inline constexpr std::array<RecoveryStep, 5> allRecoverySteps{
    RecoveryStep::Equalize, RecoveryStep::Smooth, RecoveryStep::Bias, RecoveryStep::Gptq,
    RecoveryStep::Learned};

/// "equalize", "smooth", "rotate", "bias", "gptq" or "learned".
[[nodiscard]] RecoveryStep parseRecoveryStep(std::string_view name);
[[nodiscard]] std::string_view nameOf(RecoveryStep step);

struct RecoverySteps {
    bool equalize = false;
    bool smooth = false;
    bool bias = false;
    bool gptq = false;
    bool learned = false;
    bool rotate = false;

    [[nodiscard]] bool any() const { return *this != RecoverySteps(); }
    [[nodiscard]] bool has(RecoveryStep step) const;
    void set(RecoveryStep step, bool isOn = true);

    /// Those that override a layer's codes and bias; the others rewrite the float model.
    [[nodiscard]] RecoverySteps fitting() const { return {false, false, bias, gptq, learned}; }
    [[nodiscard]] RecoverySteps rewriting() const
    {
        return {.equalize = equalize, .smooth = smooth, .rotate = rotate};
    }

    /// In running order.
    [[nodiscard]] std::vector<std::string> names() const;

    bool operator==(const RecoverySteps&) const = default;
};

/// Names between commas, in any order, or "none".
[[nodiscard]] RecoverySteps parseRecoverySteps(std::string_view text);

} // namespace quantscope
