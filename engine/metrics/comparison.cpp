#include "engine/metrics/comparison.h"

namespace quantscope {

std::optional<Sqnr> Comparison::worstSqnr() const
{
    std::optional<Sqnr> worst;
    for (const NamedAgreement& output : outputs) {
        if (const Sqnr sqnr = output.agreement.sqnr(); !worst || sqnr.rank() < worst->rank())
            worst = sqnr;
    }
    return worst;
}

std::vector<std::string> missedThresholds(const Comparison& comparison,
                                          const Thresholds& thresholds)
{
    if (thresholds.minSqnrDb && comparison.outputs.empty())
        throw badInput("There is no SQNR to judge: the model has no float output.");
    if (thresholds.maxDrop && !comparison.top1)
        throw badInput("There is no top-1 drop to judge: ", comparison.whyNoTop1, '.');

    std::vector<std::string> missed;
    for (const auto& [name, agreement] : comparison.outputs) {
        const Sqnr sqnr = agreement.sqnr();
        if (agreement.shapesDiffered() && (thresholds.minSqnrDb || thresholds.maxDrop))
            missed.push_back(concat("The output ", inQuotes(name),
                                    " has another shape than in the float model."));
        else if (sqnr.status == Sqnr::Status::NonFinite
                 && (thresholds.minSqnrDb || thresholds.maxDrop))
            missed.push_back(concat("The output ", inQuotes(name), " holds NaN or infinity."));
        else if (thresholds.minSqnrDb && sqnr.rank() < *thresholds.minSqnrDb)
            missed.push_back(concat("The SQNR of ", inQuotes(name), " is ", toString(sqnr),
                                    ", below ", *thresholds.minSqnrDb, " dB."));
    }
    if (thresholds.maxDrop && comparison.top1 && comparison.top1->drop > *thresholds.maxDrop)
        missed.push_back(concat("Top-1 drops by ", formatFixed(comparison.top1->drop, 2),
                                " points, more than ", *thresholds.maxDrop, '.'));
    return missed;
}

} // namespace quantscope
