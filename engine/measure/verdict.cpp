#include "engine/measure/verdict.h"

#include <algorithm>

namespace quantscope {

Verdict judgeExport(const std::optional<Comparison>& comparison, std::uint64_t floatBytes,
                    std::uint64_t quantizedBytes, const std::optional<Latency>& latency)
{
    const Verdict unmeasured{Grade::Fair, "Its quality has not been measured."};
    Verdict verdict = comparison ? comparison->task.quality.value_or(unmeasured) : unmeasured;
    const auto add = [&verdict](Grade atBest, const std::string& sentence) {
        verdict.grade = std::max(verdict.grade, atBest);
        verdict.reason += ' ' + sentence;
    };
    if (comparison && comparison->isFromNoise)
        add(Grade::Fair, "That is on random noise, which says little about real inputs.");
    if (comparison && !comparison->doubtOfData.empty())
        add(Grade::Fair,
            concat("That may not hold for the whole set: ", comparison->doubtOfData, '.'));
    if (comparison && comparison->sampling == Sampling::HeldOut)
        add(Grade::Good, concat("That is on ", comparison->describeSamples(), '.'));
    if (comparison && comparison->sampling == Sampling::Confirmed)
        add(Grade::Good, "Samples that were held out from calibration fare as well.");
    if (comparison && comparison->sampling == Sampling::Calibration)
        add(Grade::Fair,
            concat("That is on ", comparison->describeSamples(),
                   ", and new ones may fare worse. Give more samples, or other evaluation data."));

    const double speed = latency ? latency->speed() : 1;
    const bool isFaster = speed >= 1.1;
    if (floatBytes > 0) {
        const double share = static_cast<double>(quantizedBytes) / static_cast<double>(floatBytes);
        add(gradeBy(share <= 0.75 || isFaster, share < 1),
            concat("It has ", formatFixed(100 * share, 0), "% of the float model's size."));
    }
    if (!latency)
        add(Grade::Good, "Its speed has not been measured.");
    else if (speed < 0.5 && latency->quantized > latency->floatModel + 1)
        add(Grade::Poor, "It has less than half of float's speed here.");
    else if (latency->isSlower())
        add(Grade::Fair, "It is slower than float here.");
    else
        add(Grade::Good,
            isFaster ? "It is faster than float here." : "It is about as fast as float here.");
    if (latency && latency->prompt && latency->prompt->isSlower())
        add(Grade::Good, "It takes longer than float over a prompt.");
    return verdict;
}

} // namespace quantscope
