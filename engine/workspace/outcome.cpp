#include "engine/workspace/outcome.h"

#include "engine/measure/node_times.h"
#include "engine/measure/verdict.h"

#include <algorithm>

namespace quantscope {

Verdict Outcome::verdict() const
{
    Verdict verdict = judgeExport(comparison, inputBytes, outputBytes, latency);
    if (std::ranges::any_of(plan.layers, [](const LayerPlan& layer) {
            const std::optional<ActivationParams>& input = layer.firstInput();
            return input && input->scheme.dynamic
                && input->scheme.granularity == Granularity::Tensor;
        }))
        verdict.reason += concat(' ', batchCaveat);
    return verdict;
}

std::string Outcome::slownessWarning() const
{
    if (!latency || !latency->isSlower() || plan.quantized.empty())
        return {};
    std::string text =
        concat("On this CPU the quantized model is slower than the float one: a run takes ",
               formatFixed(1 / latency->speed(), 2), " times as long",
               latency->madeUpInputs.empty() ? "." : ", on made-up inputs.");
    for (const std::string& more : {describeAddedTime(nodeTimes), adviceOnSpeed})
        text += more.empty() ? "" : ' ' + more;
    return text;
}

std::string Outcome::fixedShapes() const
{
    std::vector<std::string> parts;
    for (const ValueInfo& input : inputs) {
        if (isFixed(input))
            parts.push_back(
                concat(inQuotes(input.name), ' ', lengthsText(input.shape.value_or(Shape()))));
    }
    return listOf(parts, 4);
}

std::vector<std::string> Outcome::warnings() const
{
    std::vector<std::string> all = plan.warnings;
    if (outputBytes > inputBytes && !plan.quantized.empty())
        all.push_back(concat("The quantized model is larger than the float one: ",
                             formatBytes(outputBytes), " against ", formatBytes(inputBytes), '.'));
    if (std::string warning = slownessWarning(); !warning.empty())
        all.push_back(std::move(warning));
    if (!comparison)
        return all;
    for (const auto& [name, agreement] : comparison->outputs) {
        if (agreement.sqnr().status == Sqnr::Status::NonFinite)
            all.push_back(
                concat("The output ", inQuotes(name),
                       " holds NaN or infinity, in the float model or in the quantized one."));
    }
    return all;
}

} // namespace quantscope
