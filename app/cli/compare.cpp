#include "app/cli/reporting.h"
#include "app/cli/table.h"

namespace quantscope::cli {

ExitCode runCompare(const CompareArguments& arguments, const Context& context)
{
    const Workspace workspace = openWorkspace(arguments, context);
    const FileComparison comparison = workspace.compareWith(arguments.quantized, context.job);
    const std::vector<std::string> missed =
        missedThresholds(comparison.outputs, arguments.thresholds);

    Table table({"layer", ">SQNR"});
    Json layers = Json::array();
    for (const auto& [id, agreement] : comparison.layers) {
        table.add({id, toString(agreement.sqnr())});
        putSqnr(layers.emplace_back(Json{{"id", id}}), agreement.sqnr());
    }
    Json json = Json::object();
    warnOfInputs(context.console, workspace, json);
    if (context.console.wantsJson()) {
        putComparison(json, comparison.outputs);
        json["layers_execution"] = nameOf(Execution::Exact);
        json["layers"] = std::move(layers);
        json["missed"] = missed;
        printJson(context.console, json);
    } else {
        if (!comparison.layers.empty())
            context.console.print("The error that has built up by each layer's output, run "
                                  "exactly, with nothing fused:\n"
                                  + table.text() + '\n');
        context.console.print(describeComparison(comparison.outputs));
    }
    for (const std::string& sentence : missed)
        context.console.message(sentence);
    return missed.empty() ? ExitCode::Done : ExitCode::ThresholdMissed;
}

} // namespace quantscope::cli
