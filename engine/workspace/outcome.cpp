#include "engine/workspace/outcome.h"

namespace quantscope {

std::vector<std::string> Outcome::warnings() const
{
    std::vector<std::string> all = plan.warnings;
    if (outputBytes > inputBytes && !plan.quantized.empty())
        all.push_back(concat("The quantized model is larger than the float one: ",
                             formatBytes(outputBytes), " against ", formatBytes(inputBytes), '.'));
    if (latency && latency->isSlower() && !plan.quantized.empty())
        all.push_back(
            concat("On this CPU the quantized model is slower than the float one: a run takes ",
                   formatFixed(latency->quantized / latency->floatModel, 2), " times as long."));
    if (!comparison)
        return all;
    for (const auto& [name, agreement] : comparison->outputs) {
        if (agreement.sqnr().status == Sqnr::Status::NonFinite && !agreement.shapesDiffered())
            all.push_back(
                concat("The output ", inQuotes(name),
                       " holds NaN or infinity, in the float model or in the quantized one."));
    }
    return all;
}

} // namespace quantscope
