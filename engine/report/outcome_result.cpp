#include "engine/report/result_parts.h"

namespace quantscope {
namespace {

std::string describeRecovery(const std::vector<RecoveryNote>& notes)
{
    TextTable table({"layer", "step", "applied", ">SQNR of its result", ""});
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
    TextTable notes({"layer", "note"});
    for (const auto& [id, note] : outcome.plan.notes)
        notes.add({id, note});
    if (!outcome.plan.notes.empty())
        text += '\n' + notes.text();
    text += describeRecovery(outcome.recovery);
    if (outcome.kernels && !outcome.kernels->empty()) {
        TextTable kernels({"ONNX Runtime runs as", ">layers", ""});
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

Json outcomeAsJson(const Outcome& outcome)
{
    Json json{{"input_bytes", outcome.inputBytes},
              {"output_bytes", outcome.outputBytes},
              {"quantized", outcome.plan.quantized},
              {"skipped", toJson(outcome.plan.skipped)},
              {"notes", toJson(outcome.plan.notes)},
              {"warnings", outcome.warnings()},
              {"target", nameOf(outcome.plan.destination.target)},
              {"form", nameOf(outcome.plan.destination.form)}};
    for (const RecoveryNote& note : outcome.recovery) {
        Json entry{{"id", note.id},
                   {"step", nameOf(note.step)},
                   {"applied", note.isApplied},
                   {"detail", note.detail}};
        if (note.figures) {
            putSqnr(entry["before"], note.figures->before);
            putSqnr(entry["after"], note.figures->after);
        }
        json["recovery"].push_back(std::move(entry));
    }
    if (outcome.kernels) {
        json["kernels"] = Json::array();
        for (const auto& [id, op, onIntegers] : *outcome.kernels)
            json["kernels"].push_back({{"id", id}, {"kernel", op}, {"integer", onIntegers}});
    }
    if (outcome.latency)
        json["latency_ms"] = {{"float", outcome.latency->floatModel},
                              {"quantized", outcome.latency->quantized}};
    if (outcome.comparison)
        putComparison(json, *outcome.comparison);
    return json;
}

} // namespace

std::string renderOutcome(const Workspace& workspace, const Outcome& outcome, const Path& output,
                          Style style)
{
    return style == Style::Json ? dumped(outcomeAsJson(outcome), workspace)
                                : describe(outcome, output);
}

} // namespace quantscope
