#include "app/cli/reporting.h"
#include "app/cli/table.h"

namespace quantscope::cli {

ExitCode runCompare(const CompareArguments& arguments, const Context& context)
{
    const Workspace workspace = openWorkspace(arguments, context);
    const FileComparison comparison = workspace.compareWith(arguments.quantized, context.job);
    const std::vector<std::string> missed =
        missedThresholds(comparison.outputs, arguments.thresholds);

    Table table({"layer", ">output SQNR", "weights stored as", ">weight SQNR", ">scales"});
    Json layers = Json::array();
    auto measured = comparison.layers.begin();
    for (std::size_t i = 0; i < workspace.model().layers().size(); ++i) {
        if (!comparison.audit->probeFor(i))
            continue;
        const auto& [id, agreement] = *measured++;
        std::vector<std::string> row{id, toString(agreement.sqnr())};
        Json& entry = layers.emplace_back(Json{{"id", id}, {"weights", nullptr}});
        putSqnr(entry, agreement.sqnr());
        const LayerAnalysis stored = comparison.audit->analyze(i, Detail::Figures);
        if (const std::optional<TensorAnalysis>& weight = stored[Part::Weight].analysis) {
            const std::string scheme = toString(weight->scheme, Role::Weight);
            row.insert(row.end(),
                       {scheme, toString(weight->stats.sqnr()), concat(weight->scaleCount)});
            entry["weights"] = {{"scheme", scheme},
                                {"scales", weight->scaleCount},
                                {"max_abs_error", weight->stats.maxAbsError},
                                {"bits_per_element", weight->bitsPerElement}};
            putSqnr(entry["weights"], weight->stats.sqnr());
        }
        table.add(std::move(row));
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
