#include "engine/measure/verdict.h"
#include "engine/plan/recipe_file.h"
#include "engine/report/answer_text.h"
#include "engine/report/result_parts.h"

namespace quantscope {

Json toJson(const MeasuredRecipe& point)
{
    Json json{{"name", point.name},
              {"output_bytes", point.bytes},
              {"speed", point.speed ? Json(*point.speed) : Json()}};
    if (point.figures.samples > 0) {
        putSqnr(json, sqnrOf(point.figures));
        const std::optional<double> drop = dropOf(point.figures);
        json["drop"] = drop ? Json(*drop) : Json();
        json["task"] = toJson(point.figures.task);
    }
    json["recipe"] = Json::parse(toJson(point.recipe));
    return json;
}

std::string describePoints(const std::vector<MeasuredRecipe>& points,
                           std::optional<std::size_t> chosen)
{
    TextTable table({"", ">size", ">speed", ">SQNR", "", "recipe"});
    for (std::size_t i = 0; i < points.size(); ++i) {
        const MeasuredRecipe& point = points[i];
        table.add({chosen == i ? "->" : "", formatBytes(point.bytes),
                   point.speed ? formatFixed(*point.speed, 2) + 'x' : "-",
                   point.figures.samples > 0 ? toString(sqnrOf(point.figures)) : "-",
                   point.figures.task.headline, point.name});
    }
    return table.text();
}

Json toJson(const Tuning& tuning)
{
    const MeasuredRecipe& answer = tuning.points.at(tuning.answer.value_or(0));
    Json json{{"reached", tuning.reached},
              {"input_bytes", tuning.floatBytes},
              {"output_bytes", answer.bytes},
              {"speed", answer.speed ? Json(*answer.speed) : Json()},
              {"explanation", tuning.explanation},
              {"decisions", tuning.decisions},
              {"cautions", tuning.cautions},
              {"cut_short", tuning.isCutShort},
              {"recipe", Json::parse(toJson(answer.recipe))},
              {"points", Json::array()}};
    for (const MeasuredRecipe& point : tuning.points)
        json["points"].push_back(toJson(point));
    return json;
}

std::string describeSearch(const Tuning& tuning)
{
    std::string text = concat("The recipes that were tried",
                              tuning.check.samples > 0 ? ", on held-out samples:\n" : ":\n",
                              describePoints(tuning.points, tuning.answer), '\n');
    for (const std::string& decision : tuning.decisions)
        text += tuning.explanation.find(decision) == std::string::npos ? decision + '\n' : "";
    text += concat(tuning.decisions.empty() ? "" : "\n", tuning.explanation, '\n');
    for (const std::string& caution : tuning.cautions)
        text += caution + '\n';
    return text;
}

std::string renderTuning(const Workspace& workspace, const Tuning& tuning, const Path& output,
                         Style style)
{
    const MeasuredRecipe& answer = tuning.points.at(tuning.answer.value_or(0));
    const std::optional<Comparison> check =
        tuning.check.samples > 0 ? std::optional(tuning.check) : std::nullopt;
    const Verdict verdict =
        judgeExport(check, tuning.floatBytes, answer.bytes,
                    answer.speed ? std::optional(Latency{*answer.speed, 1}) : std::nullopt);
    if (style == Style::Json) {
        Json json = toJson(tuning);
        if (check)
            putComparison(json, *check);
        putRuntime(json, workspace.runtime().info());
        putOldestRuntime(json, answer.oldestRuntime);
        putVerdict(json, verdict);
        return dumped(json, workspace);
    }
    TextTable mix({">layers", "weights", "activations"});
    for (const auto& [schemes, count] : countSchemes(answer.recipe, workspace.model().layers()))
        mix.add({concat(count), toString(schemes.weights, Role::Weight),
                 toString(schemes.activations, Role::Activation)});
    return concat(describeSearch(tuning), "\nWrote ", shown(output), ": ",
                  formatBytes(tuning.floatBytes), " -> ", formatBytes(answer.bytes), ". ",
                  describeOldestRuntime(answer.oldestRuntime, answer.recipe.target), '\n',
                  mix.text(),
                  check ? "\nChecked on other samples. " + describeComparison(*check)
                        : concat("\nRun by ", workspace.runtime().info().description(), ".\n"),
                  '\n', describeVerdict(verdict), '\n');
}

} // namespace quantscope
