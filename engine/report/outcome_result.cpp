#include "engine/report/result_parts.h"

#include "engine/plan/recipe_file.h"
#include "engine/report/answer_text.h"

#include <algorithm>
#include <ranges>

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

std::string describeProfile(const Outcome& outcome)
{
    constexpr std::size_t mostRows = 40;
    std::vector<NodeTime> nodes = outcome.nodeTimes;
    std::ranges::stable_sort(nodes, std::greater(), [](const NodeTime& node) {
        return std::max(node.floatMs, node.quantizedMs);
    });
    TextTable table({">float ms", ">quantized ms", "float kernel", "quantized kernel", "node"});
    NodeTime rest;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        const NodeTime& node = nodes[i];
        if (i < mostRows) {
            table.add({formatFixed(node.floatMs, 3), formatFixed(node.quantizedMs, 3),
                       node.floatKernel, node.kernels(), node.id});
            continue;
        }
        rest.floatMs += node.floatMs;
        rest.quantizedMs += node.quantizedMs;
    }
    if (nodes.size() > mostRows)
        table.add({formatFixed(rest.floatMs, 3), formatFixed(rest.quantizedMs, 3), "", "",
                   countOf(nodes.size() - mostRows, "other node")});
    return concat("Run by ", outcome.runtime.description(), ". ",
                  describeOldestRuntime(outcome.oldestRuntime, outcome.plan.destination.target),
                  '\n', describeLatency(outcome.latency.value_or(Latency())), '\n', table.text(),
                  "\nThe profiler adds a little to each node's time, so these sum to more than "
                  "the latency.\n");
}

std::string describeFloatTypes(const FloatTypes& types)
{
    constexpr std::size_t mostRows = 12;
    std::vector<std::pair<std::string, std::vector<std::string>>> byReason;
    for (const auto& [id, reason] : types.kept) {
        const auto known =
            std::ranges::find(byReason, reason, [](const auto& row) { return row.first; });
        (known != byReason.end() ? *known
                                 : byReason.emplace_back(reason, std::vector<std::string>()))
            .second.push_back(id);
    }
    TextTable table({">nodes", "stay in float32 because", "the first of them"});
    for (const auto& [reason, ids] : byReason | std::views::take(mostRows))
        table.add({concat(ids.size()), reason, ids.front()});
    return concat('\n', types.summary(), '\n', byReason.empty() ? "" : table.text(),
                  byReason.size() > mostRows ? "The flag --json lists the others too.\n" : "");
}

std::string describeFallbacks(const std::vector<Skipped>& nodes)
{
    TextTable table({"falls back", "because"});
    for (const auto& [id, reason] : nodes)
        table.add({id, reason});
    return nodes.empty() ? "Every node runs on integers.\n" : '\n' + table.text();
}

std::string describe(const Outcome& outcome, const Path& output)
{
    const bool isOnlyNarrowed = outcome.plan.floatTypes && outcome.plan.quantized.empty();
    std::string text = concat(
        "Wrote ", shown(output), ": ",
        isOnlyNarrowed
            ? "float16, with no layer quantized"
            : concat(outcome.weights.percent(), " of the ", formatBytes(outcome.weights.totalBytes),
                     " of weights quantized, in ", outcome.plan.quantized.size(), " of ",
                     countOf(outcome.plan.layers.size(), "layer")),
        "; ", formatBytes(outcome.inputBytes), " -> ", formatBytes(outcome.outputBytes), ".\n",
        outcome.dataFile.empty()
            ? ""
            : concat("Its tensors are in ", shown(outcome.dataFile.filename()), ".\n"),
        describeOldestRuntime(outcome.oldestRuntime, outcome.plan.destination.target), '\n');
    if (!outcome.inputs.empty())
        text += concat("Its inputs have fixed shapes: ", outcome.fixedShapes(), ".\n");
    if (outcome.plan.integerGraph)
        text += describeFallbacks(outcome.plan.integerGraph->fallbacks);
    else if (!isOnlyNarrowed)
        text += describeSkipped(outcome.plan.skipped);
    if (outcome.plan.floatTypes)
        text += describeFloatTypes(*outcome.plan.floatTypes);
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
    else if (outcome.latency || (outcome.kernels && !outcome.kernels->empty()))
        text += concat("\nRun by ", outcome.runtime.description(), ".\n");
    if (outcome.leftToCpu)
        text += describe(*outcome.leftToCpu) + '\n';
    if (outcome.latency)
        text += describeLatency(*outcome.latency);
    else if (!outcome.whyNotTimed.empty())
        text += concat("It was not timed. ", outcome.whyNotTimed, '\n');
    return concat(text, '\n', describeVerdict(outcome.verdict()), '\n');
}

Json outcomeAsJson(const Outcome& outcome)
{
    Json json{{"input_bytes", outcome.inputBytes},
              {"output_bytes", outcome.outputBytes},
              {"weight_bytes", outcome.weights.totalBytes},
              {"quantized_weight_bytes", outcome.weights.quantizedBytes},
              {"quantized", outcome.plan.quantized},
              {"skipped", toJson(outcome.plan.skipped)},
              {"notes", toJson(outcome.plan.notes)},
              {"warnings", outcome.warnings()},
              {"target", nameOf(outcome.plan.destination.target)},
              {"form", nameOf(outcome.plan.destination.form)}};
    if (const std::optional<FloatTypes>& types = outcome.plan.floatTypes)
        json.update(
            {{"float_type", nameOf(DType::Float16)}, {"kept_in_float32", toJson(types->kept)}});
    if (outcome.plan.integerGraph)
        json["fallbacks"] = toJson(outcome.plan.integerGraph->fallbacks);
    for (const ValueInfo& input : outcome.inputs) {
        if (isFixed(input))
            json["shapes"][input.name] = input.shape.value_or(Shape());
    }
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
        json["latency_ms"] = toJson(*outcome.latency);
    else if (!outcome.whyNotTimed.empty())
        json["why_not_timed"] = outcome.whyNotTimed;
    if (outcome.comparison)
        putComparison(json, *outcome.comparison);
    if (!outcome.dataFile.empty())
        json["data_file"] = outcome.dataFile.filename().string();
    putRuntime(json, outcome.runtime);
    putLeftToCpu(json, outcome.leftToCpu);
    putOldestRuntime(json, outcome.oldestRuntime);
    putVerdict(json, outcome.verdict());
    return json;
}

} // namespace

std::string renderOutcome(const Workspace& workspace, const Outcome& outcome,
                          const std::optional<Tuning>& search,
                          const std::optional<FirstAnswer>& allocated, const Path& output,
                          Style style)
{
    const char* advice = search || outcome.verdict().grade == Grade::Good
        ? ""
        : "The flag --auto searches for a better recipe, and measures what it finds.";
    if (style == Style::Text)
        return concat(search ? describeSearch(*search) + '\n' : "",
                      allocated ? allocated->explanation + "\n\n" : "", describe(outcome, output),
                      advice, *advice == 0 ? "" : "\n");
    Json json = outcomeAsJson(outcome);
    if (allocated)
        json["allocation"] = {{"explanation", allocated->explanation},
                              {"recipe", Json::parse(toJson(allocated->named.recipe))}};
    if (search)
        json["auto"] = quantscope::toJson(*search);
    else if (*advice != 0)
        json["advice"] = advice;
    return dumped(std::move(json), workspace);
}

std::string renderProfile(const Workspace& workspace, const Outcome& outcome, Style style)
{
    if (style == Style::Text)
        return describeProfile(outcome);
    Json json = outcomeAsJson(outcome);
    json["nodes"] = Json::array();
    for (const NodeTime& node : outcome.nodeTimes)
        json["nodes"].push_back({{"id", node.id},
                                 {"op", node.op},
                                 {"kernel", node.kernel},
                                 {"extra_kernels", node.extras},
                                 {"float_kernel", node.floatKernel},
                                 {"float_ms", node.floatMs},
                                 {"quantized_ms", node.quantizedMs}});
    return dumped(std::move(json), workspace);
}

} // namespace quantscope
