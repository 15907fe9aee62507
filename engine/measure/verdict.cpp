#include "engine/measure/verdict.h"

namespace quantscope {

Verdict judgeExport(const std::optional<Comparison>& comparison, std::uint64_t floatBytes,
                    std::uint64_t quantizedBytes, const std::optional<Latency>& latency)
{
    Verdict verdict = gradeQuality(comparison);
    if (floatBytes > 0) {
        const double share = static_cast<double>(quantizedBytes) / static_cast<double>(floatBytes);
        verdict.reason += concat(share < 1 ? " It has " : " Warning: it is no smaller, at ",
                                 formatFixed(100 * share, 0), "% of the float model's size.");
    }
    if (!latency)
        verdict.reason += " Its speed has not been measured.";
    else if (latency->isSlower())
        verdict.reason += concat(" Warning: it is slower than float here, at ",
                                 formatFixed(latency->speed(), 2), " times the speed.");
    else
        verdict.reason += latency->speed() >= 1.1 ? " It is faster than float here."
                                                  : " It is about as fast as float here.";
    if (latency && latency->prompt && latency->prompt->isSlower())
        verdict.reason += " It takes longer than float over a prompt.";
    return verdict;
}

} // namespace quantscope
