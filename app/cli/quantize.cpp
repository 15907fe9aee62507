#include "app/cli/reporting.h"
#include "app/cli/table.h"

namespace quantscope::cli {
namespace {

std::string describeRecovery(const std::vector<RecoveryNote>& notes)
{
    Table table({"layer", "step", "applied", ">SQNR of its result", ""});
    for (const RecoveryNote& note : notes)
        table.add({note.id, std::string(nameOf(note.step)), note.isApplied ? "yes" : "no",
                   note.change(), note.detail});
    return notes.empty() ? "" : concat("\nRecovery: ", summaryOf(notes), ".\n", table.text());
}

std::string describe(const Outcome& outcome, const Path& output)
{
    std::string text =
        concat("Wrote ", shown(output), ": ", formatBytes(outcome.inputBytes), " -> ",
               formatBytes(outcome.outputBytes), ", with ", outcome.plan.quantized.size(), " of ",
               countOf(outcome.plan.layers.size(), "layer"), " quantized.\n",
               describeSkipped(outcome.plan.skipped));
    Table notes({"layer", "note"});
    for (const auto& [id, note] : outcome.plan.notes)
        notes.add({id, note});
    if (!outcome.plan.notes.empty())
        text += '\n' + notes.text();
    text += describeRecovery(outcome.recovery);
    if (outcome.kernels && !outcome.kernels->empty()) {
        Table kernels({"ONNX Runtime runs as", ">layers", ""});
        for (const auto& [op, ids] : layersByKernel(*outcome.kernels))
            kernels.add({op, concat(ids.size()), listOf(ids, 4)});
        text += '\n' + kernels.text();
    }
    if (outcome.comparison)
        text += '\n' + describeComparison(*outcome.comparison);
    if (outcome.latency)
        text +=
            concat("Latency on one thread: ", formatFixed(outcome.latency->floatModel, 3),
                   " ms float, ", formatFixed(outcome.latency->quantized, 3), " ms quantized\n");
    return text;
}

} // namespace

ExitCode runQuantize(const QuantizeArguments& arguments, const Context& context)
{
    const auto [workspace, recipe] = openWithRecipe(arguments, context);
    const Outcome outcome = workspace.exportModel(
        recipe, {arguments.output, !arguments.noVerify, {arguments.recipe}}, context.job);

    Json json = toJson(outcome);
    warnOfInputs(context.console, workspace, json);
    for (const std::string& warning : outcome.warnings())
        context.console.message("Note: " + warning);
    if (context.console.wantsJson())
        printJson(context.console, json);
    else
        context.console.print(describe(outcome, arguments.output));
    return ExitCode::Done;
}

} // namespace quantscope::cli
