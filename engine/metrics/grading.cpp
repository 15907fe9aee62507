#include "engine/metrics/grading.h"

#include <algorithm>

namespace quantscope {
namespace {

/// No figure holds for an output that is missing or not finite in some samples.
void addUnusableOutputs(const Comparison& comparison, bool needsShapes,
                        std::vector<std::string>& missed)
{
    for (const auto& [name, agreement] : comparison.outputs) {
        if (agreement.isConstant())
            continue;
        if (agreement.shapesDiffered() && needsShapes)
            missed.push_back(concat("The output ", inQuotes(name),
                                    " has another shape than in the float model, in ",
                                    countOf(agreement.unmatchedSamples(), "sample"), '.'));
        else if (agreement.sqnr().status == Sqnr::Status::NonFinite)
            missed.push_back(concat("The output ", inQuotes(name), " holds NaN or infinity."));
    }
}

std::optional<std::string> whyMissed(const Goal& goal, const Comparison& comparison)
{
    const FigureInfo& info = infoOf(goal.figure);
    const std::optional<double> value = info.read(comparison);
    if (!value && goal.figure == Figure::Sqnr && !comparison.outputs.empty())
        return "No SQNR is reached: the model's float outputs are constants.";
    if (!value)
        throw badInput(info.whyMissing(comparison));
    if (goal.isMetBy(*value))
        return damageBehind(goal, comparison);
    if (goal.figure == Figure::Drop)
        return concat("Top-1 drops by ", describe(goal.figure, *value), ", more than ", goal.value,
                      '.');
    const auto worst = std::ranges::find_if(comparison.outputs, [&](const NamedAgreement& output) {
        return goal.figure == Figure::Sqnr && output.agreement.sqnr().rank() == *value;
    });
    return concat("The ", info.label,
                  worst != comparison.outputs.end() ? " of " + inQuotes(worst->name) : "", " is ",
                  describe(goal.figure, *value), info.isHigherBetter ? ", below " : ", above ",
                  describe(goal.figure, goal.value), '.');
}

} // namespace

Verdict gradeChecks(const std::vector<Check>& checks)
{
    if (checks.empty())
        return {Grade::Fair, "The model has no output by which its quality could be measured."};
    Verdict verdict{.grade = std::ranges::max(checks, {}, &Check::grade).grade};
    std::vector<Check> told = checks;
    std::erase_if(
        told, [](const Check& check) { return !check.isLeading && check.grade == Grade::Good; });
    std::ranges::stable_sort(told, std::greater(), [](const Check& check) {
        return std::pair(check.grade, check.isLeading);
    });
    // One fault often fails many checks, and the worst two are enough to point at it.
    for (int others = 0; const Check& check : told) {
        if (check.isLeading || ++others <= 2)
            verdict.reason += (verdict.reason.empty() ? "" : " ") + check.sentence;
    }
    return verdict;
}

Verdict gradeQuality(const std::optional<Comparison>& comparison)
{
    if (!comparison || comparison->samples == 0)
        return {Grade::Fair, "Its quality has not been measured."};
    Verdict verdict = gradeChecks(comparison->task.checks);
    const auto add = [&verdict](Grade atBest, const std::string& sentence) {
        verdict.grade = std::max(verdict.grade, atBest);
        verdict.reason += ' ' + sentence;
    };
    if (comparison->isFromNoise)
        add(Grade::Fair, "That is on random noise, which says little about real inputs.");
    if (!comparison->doubtOfData.empty())
        add(Grade::Fair,
            concat("That may not hold for the whole set: ", comparison->doubtOfData, '.'));
    if (comparison->sampling == Sampling::HeldOut)
        add(Grade::Good, concat("That is on ", comparison->describeSamples(), '.'));
    if (comparison->sampling == Sampling::Confirmed)
        add(Grade::Good, "Samples that were held out from calibration fare no worse.");
    if (comparison->sampling == Sampling::Calibration)
        add(Grade::Fair,
            concat("That is on ", comparison->describeSamples(),
                   ", and new ones may fare worse. Give more samples, or other evaluation data."));
    return verdict;
}

std::optional<std::string> damageBehind(const Goal& goal, const Comparison& comparison)
{
    const auto damage = std::ranges::find_if(comparison.task.checks, [](const Check& check) {
        return check.grade == Grade::Poor && !check.isLeading;
    });
    if (damage == comparison.task.checks.end()
        || infoOf(goal.figure).limits.gradeOf(goal.value) == Grade::Poor)
        return std::nullopt;
    return concat("The ", infoOf(goal.figure).label, " hides other damage. ", damage->sentence);
}

std::vector<std::string> missedGoals(const Comparison& comparison, const std::vector<Goal>& goals)
{
    std::vector<std::string> missed;
    if (goals.empty())
        return missed;
    if (!comparison.doubtOfData.empty())
        throw badInput("No threshold can be judged: ", comparison.doubtOfData, '.');
    const bool needsShapes = std::ranges::any_of(goals, [](const Goal& goal) {
        return goal.figure == Figure::Sqnr || goal.figure == Figure::Drop;
    });
    addUnusableOutputs(comparison, needsShapes, missed);
    const bool isUsable = missed.empty();
    for (const Goal& goal : goals) {
        if (const std::optional<std::string> reason = whyMissed(goal, comparison);
            reason && isUsable)
            missed.push_back(*reason);
    }
    return missed;
}

} // namespace quantscope
