#include "engine/metrics/comparison.h"
#include "engine/base/choice.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::array<std::string_view, 4> samplingNames{"independent", "held_out", "calibration",
                                                        "confirmed"};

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

} // namespace quantscope
