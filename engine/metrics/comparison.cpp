#include "engine/metrics/comparison.h"
#include "engine/base/choice.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::array<std::string_view, 4> samplingNames{"independent", "held_out", "calibration",
                                                        "confirmed"};

/// Of an embedding, or else of the worst output.
std::optional<double> cosineOf(const Comparison& comparison)
{
    std::optional<double> least;
    for (const auto& [name, agreement] : comparison.outputs) {
        if (!agreement.isConstant())
            least = std::min(least.value_or(1), agreement.cosine().value_or(0));
    }
    return comparison.task.cosine ? comparison.task.cosine : least;
}

std::optional<Sqnr> leastOf(const std::vector<NamedAgreement>& outputs,
                            Sqnr (Agreement::*figure)() const)
{
    std::optional<Sqnr> worst;
    for (const NamedAgreement& output : outputs) {
        if (const Sqnr sqnr = (output.agreement.*figure)();
            !output.agreement.isConstant() && (!worst || sqnr.rank() < worst->rank()))
            worst = sqnr;
    }
    return worst;
}

void addMissedOutputs(const Comparison& comparison, const Thresholds& thresholds,
                      std::vector<std::string>& missed)
{
    for (const auto& [name, agreement] : comparison.outputs) {
        const Sqnr sqnr = agreement.sqnr();
        if (agreement.isConstant())
            continue;
        if (agreement.shapesDiffered() && (thresholds.minSqnrDb || thresholds.maxDrop))
            missed.push_back(concat("The output ", inQuotes(name),
                                    " has another shape than in the float model, in ",
                                    countOf(agreement.unmatchedSamples(), "sample"), '.'));
        else if (sqnr.status == Sqnr::Status::NonFinite)
            missed.push_back(concat("The output ", inQuotes(name), " holds NaN or infinity."));
        else if (thresholds.minSqnrDb && sqnr.rank() < *thresholds.minSqnrDb)
            missed.push_back(concat("The SQNR of ", inQuotes(name), " is ", toString(sqnr),
                                    ", below ", *thresholds.minSqnrDb, " dB."));
    }
    if (thresholds.minSqnrDb && !comparison.worstSqnr())
        missed.emplace_back("No SQNR is reached: the model's float outputs are constants.");
}

} // namespace

std::string_view nameOf(Sampling sampling)
{
    return samplingNames.at(static_cast<std::size_t>(sampling));
}

Sampling parseSampling(std::string_view name)
{
    return parseChoice<Sampling>(name, samplingNames, "sampling");
}

std::string Comparison::describeSamples() const
{
    constexpr std::array nouns{"sample", "held-out sample", "calibration sample", "sample"};
    return countOf(samples, nouns.at(static_cast<std::size_t>(sampling)));
}

double DiscreteAgreement::percent() const
{
    if (elements == 0)
        return unmatchedSamples == 0 ? 100 : 0;
    return 100 * static_cast<double>(same) / static_cast<double>(elements);
}

std::optional<Sqnr> Comparison::worstSqnr() const
{
    return leastOf(outputs, &Agreement::sqnr);
}

std::optional<Sqnr> Comparison::cautiousSqnr() const
{
    return leastOf(outputs, &Agreement::cautiousSqnr);
}

bool Comparison::isErratic() const
{
    constexpr double widestMarginDb = 3;
    return worstSqnr().value_or(Sqnr()).rank()
        > cautiousSqnr().value_or(Sqnr()).rank() + widestMarginDb;
}

double Comparison::taskLoss() const
{
    // Where the task's loss counts changed answers, the outputs' noise breaks its ties.
    const double sum = task.loss ? *task.loss + (loss / 1000) : loss;
    return std::isnan(sum) ? HUGE_VAL : sum;
}

std::vector<std::string> missedThresholds(const Comparison& comparison,
                                          const Thresholds& thresholds)
{
    const TaskResult& task = comparison.task;
    const std::optional<double> cosine = cosineOf(comparison);
    const std::string ofTask = concat("the task is ", inQuotes(nameOf(task.kind)), '.',
                                      task.note.empty() ? "" : " ", task.note);
    if (thresholds.any() && !comparison.doubtOfData.empty())
        throw badInput("No threshold can be judged: ", comparison.doubtOfData, '.');
    if (thresholds.minSqnrDb && comparison.outputs.empty())
        throw badInput("There is no SQNR to judge: the model has no float output.");
    if (thresholds.maxDrop && !comparison.top1)
        throw badInput("There is no top-1 drop to judge: ", comparison.whyNoTop1, '.');
    if (thresholds.maxDrop && !comparison.doubtOfLabels.empty())
        throw badInput("No top-1 drop can be judged: ", comparison.doubtOfLabels, '.');
    if (thresholds.minAgreement && !task.agreement)
        throw badInput("There are no answers whose agreement could be judged: ", ofTask);
    if (thresholds.minCosine && !cosine)
        throw badInput("There is no cosine to judge: the model has no float output that varies.");
    if (thresholds.maxKl && !task.kl)
        throw badInput("Only a language model has a KL divergence to judge, and ", ofTask);

    std::vector<std::string> missed;
    if (thresholds.any())
        addMissedOutputs(comparison, thresholds, missed);
    if (thresholds.minAgreement && task.agreement < thresholds.minAgreement)
        missed.push_back(concat("The agreement is ", formatFixed(task.agreement.value_or(0), 2),
                                "%, below ", *thresholds.minAgreement, "%."));
    if (thresholds.minCosine && cosine < thresholds.minCosine)
        missed.push_back(concat("The cosine is ", formatFixed(cosine.value_or(0), 6), ", below ",
                                *thresholds.minCosine, '.'));
    if (thresholds.maxKl && task.kl > thresholds.maxKl)
        missed.push_back(concat("The KL divergence is ", formatBrief(task.kl.value_or(0)),
                                ", above ", *thresholds.maxKl, '.'));
    if (thresholds.maxDrop && comparison.top1 && comparison.top1->drop > *thresholds.maxDrop)
        missed.push_back(concat("Top-1 drops by ", formatFixed(comparison.top1->drop, 2),
                                " points, more than ", *thresholds.maxDrop, '.'));
    return missed;
}

} // namespace quantscope
