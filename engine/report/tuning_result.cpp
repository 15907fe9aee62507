#include "engine/measure/verdict.h"
#include "engine/plan/recipe_file.h"
#include "engine/report/answer_text.h"
#include "engine/report/result_parts.h"

namespace quantscope {
namespace {

Json pointAsJson(const TradeOff& point)
{
    Json json{{"output_bytes", point.bytes}};
    putSqnr(json, point.figures.worstSqnr().value_or(Sqnr()));
    const std::optional<double> drop = dropOf(point.figures);
    json["drop"] = drop ? Json(*drop) : Json();
    json["task"] = toJson(point.figures.task);
    return json;
}

std::string describe(const Tuning& tuning, const TradeOff& answer, const Workspace& workspace,
                     const Path& output)
{
    TextTable points({">size", ">SQNR", ">drop", "", ""});
    for (const TradeOff& point : tuning.points) {
        const std::optional<double> drop = dropOf(point.figures);
        points.add({formatBytes(point.bytes), toString(point.figures.worstSqnr().value_or(Sqnr())),
                    drop ? formatFixed(*drop, 2) : "-", point.figures.task.headline,
                    &point == &answer ? "<- written" : ""});
    }
    TextTable mix({">layers", "weights", "activations"});
    for (const auto& [schemes, count] : countSchemes(answer.recipe, workspace.model().layers()))
        mix.add({concat(count), toString(schemes.weights, Role::Weight),
                 toString(schemes.activations, Role::Activation)});
    return concat("On ", countOf(answer.figures.samples, "sample"), " that the search fitted to:\n",
                  points.text(), "\nWrote ", shown(output), ": ", formatBytes(tuning.floatBytes),
                  " -> ", formatBytes(answer.bytes), ".\n", mix.text(),
                  "\nChecked on other samples. ", describeComparison(tuning.check));
}

} // namespace

std::string renderTuning(const Workspace& workspace, const Tuning& tuning, const Path& output,
                         Style style)
{
    const TradeOff& answer = tuning.points.at(tuning.answer.value_or(0));
    const Verdict verdict =
        judgeExport(tuning.check, tuning.floatBytes, answer.bytes, std::nullopt);
    if (style == Style::Text)
        return concat(describe(tuning, answer, workspace, output), '\n', describeVerdict(verdict),
                      '\n');
    Json json{{"reached", tuning.reached},
              {"input_bytes", tuning.floatBytes},
              {"output_bytes", answer.bytes},
              {"recipe", Json::parse(quantscope::toJson(answer.recipe))},
              {"points", Json::array()}};
    for (const TradeOff& point : tuning.points)
        json["points"].push_back(pointAsJson(point));
    putComparison(json, tuning.check);
    putVerdict(json, verdict);
    return dumped(json, workspace);
}

} // namespace quantscope
