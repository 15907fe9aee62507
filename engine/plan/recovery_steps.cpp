#include "engine/plan/recovery_steps.h"

#include "engine/base/choice.h"

namespace quantscope {
namespace {

constexpr std::array<std::string_view, 6> stepNames{"equalize", "smooth",  "bias",
                                                    "gptq",     "learned", "rotate"};
constexpr std::array stepFlags{&RecoverySteps::equalize, &RecoverySteps::smooth,
                               &RecoverySteps::bias,     &RecoverySteps::gptq,
                               &RecoverySteps::learned,  &RecoverySteps::rotate};

} // namespace

RecoveryStep parseRecoveryStep(std::string_view name)
{
    return parseChoice<RecoveryStep>(name, stepNames, "recovery step");
}

std::string_view nameOf(RecoveryStep step)
{
    return stepNames.at(static_cast<std::size_t>(step));
}

bool RecoverySteps::has(RecoveryStep step) const
{
    return this->*stepFlags.at(static_cast<std::size_t>(step));
}

void RecoverySteps::set(RecoveryStep step, bool isOn)
{
    this->*stepFlags.at(static_cast<std::size_t>(step)) = isOn;
}

std::vector<std::string> RecoverySteps::names() const
{
    std::vector<std::string> chosen;
    for (const RecoveryStep step : recoveryOrder) {
        if (has(step))
            chosen.emplace_back(nameOf(step));
    }
    return chosen;
}

RecoverySteps parseRecoverySteps(std::string_view text)
{
    RecoverySteps steps;
    if (lowerCase(trimmed(text)) == "none")
        return steps;
    for (const std::string_view name : split(text, ','))
        steps.set(parseRecoveryStep(trimmed(name)));
    return steps;
}

} // namespace quantscope
