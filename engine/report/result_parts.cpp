#include "engine/report/result_parts.h"

#include "engine/report/answer_text.h"

#include <cmath>

namespace quantscope {
namespace {

void putAnswers(Json& object, const Comparison& comparison)
{
    if (!comparison.answers)
        return;
    const Answers& answers = *comparison.answers;
    const auto interval = [&answers](std::size_t hits) {
        const auto [lower, upper] = confidenceInterval(hits, answers.count);
        return Json::array({lower, upper});
    };
    object.update({{"agreement", answers.percent(answers.same)},
                   {"agreement_interval", interval(answers.same)}});
    if (comparison.top1)
        object.update({{"top1_float_interval", interval(answers.floatRight)},
                       {"top1_quantized_interval", interval(answers.quantizedRight())},
                       {"broken", answers.broken},
                       {"mended", answers.mended},
                       {"p_value", answers.pValue()},
                       {"significant", answers.differSignificantly()}});
}

Json sampleAsJson(const SampleResult& sample)
{
    Json json{{"index", sample.index}};
    putSqnr(json, sample.sqnr);
    if (!sample.name.empty())
        json["name"] = sample.name;
    if (sample.classes)
        json.update(
            {{"float_class", sample.classes->first}, {"quantized_class", sample.classes->second}});
    if (sample.label)
        json["label"] = *sample.label;
    if (const std::optional<TextPair>& texts = sample.texts) {
        json.update({{"float_text", texts->textOf(0)}, {"quantized_text", texts->textOf(1)}});
        if (!texts->transcript.empty())
            json["transcript"] = texts->transcript;
        if (!texts->parting.empty())
            json["parting"] = texts->parting;
    }
    const std::array keys{"float_class_name", "quantized_class_name", "label_name"};
    for (std::size_t i = 0; i < keys.size(); ++i) {
        if (!sample.classNames.at(i).empty())
            json[keys.at(i)] = sample.classNames.at(i);
    }
    return json;
}

} // namespace

std::string dumped(const Json& json)
{
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string dumped(Json json, const Workspace& workspace)
{
    if (workspace.hasData())
        json.update({{"random_data", workspace.hasRandomData()},
                     {"data_warnings", workspace.dataWarnings()}});
    return dumped(json);
}

std::vector<std::string> inputWarnings(const Workspace& workspace)
{
    std::vector<std::string> warnings = workspace.dataWarnings();
    if (const std::optional<std::string>& complaint = workspace.model().checkerWarning())
        warnings.insert(warnings.begin(),
                        "ONNX's checker objects to the float model: " + *complaint);
    return warnings;
}

void putSqnr(Json& object, const Sqnr& sqnr)
{
    object["sqnr_db"] = sqnr.status == Sqnr::Status::Finite ? Json(sqnr.db) : Json();
    object["status"] = sqnr.statusName();
}

void putRuntime(Json& object, const RuntimeInfo& runtime)
{
    object["runtime_version"] = runtime.version;
    object["provider"] = runtime.providerName();
}

void putLeftToCpu(Json& object, const std::optional<std::vector<NodeOnCpu>>& nodes)
{
    if (!nodes)
        return;
    object["left_to_cpu"] = Json::array();
    for (const auto& [id, op] : *nodes)
        object["left_to_cpu"].push_back({{"id", id}, {"op", op}});
}

void putOldestRuntime(Json& object, const std::string& version)
{
    object["oldest_runtime"] = version.empty() ? Json() : Json(version);
}

void putComparison(Json& object, const Comparison& comparison)
{
    object["execution"] = nameOf(comparison.execution);
    object["samples"] = comparison.samples;
    object["sampling"] = nameOf(comparison.sampling);
    object["outputs"] = Json::array();
    for (const auto& [name, agreement] : comparison.outputs) {
        Json output{{"name", name}};
        putSqnr(output, agreement.sqnr());
        const std::optional<double> cosine = agreement.cosine();
        output["cosine"] = cosine ? Json(*cosine) : Json();
        if (agreement.shapesDiffered())
            output.update(
                {{"shapes_differ", true}, {"unmatched_samples", agreement.unmatchedSamples()}});
        if (agreement.isConstant())
            output["constant"] = true;
        object["outputs"].push_back(std::move(output));
    }
    object["discrete_outputs"] = Json::array();
    for (const DiscreteAgreement& output : comparison.discreteOutputs)
        object["discrete_outputs"].push_back({{"name", output.name},
                                              {"agreement", output.percent()},
                                              {"unmatched_samples", output.unmatchedSamples},
                                              {"constant", output.isConstant}});
    object["task"] = toJson(comparison.task);
    object["figures"] = Json::object();
    for (const auto& [figure, value] : figuresOf(comparison))
        object["figures"][std::string(infoOf(figure).key)] =
            std::abs(value) < endlessFigure ? Json(value) : Json();
    object["checks"] = Json::array();
    for (const Check& check : comparison.task.checks)
        object["checks"].push_back({{"grade", nameOf(check.grade)}, {"reason", check.sentence}});
    putRuntime(object, comparison.runtime);
    if (comparison.top1) {
        object["top1_float"] = comparison.top1->floatModel;
        object["top1_quantized"] = comparison.top1->quantized;
    }
    if (const std::string& fault =
            comparison.top1 ? comparison.doubtOfLabels : comparison.whyNoTop1;
        comparison.hasLabels && !fault.empty())
        object["label_warning"] = fault;
    object["own_state"] = comparison.onOwnState;
    putAnswers(object, comparison);
    object["worst_samples"] = Json::array();
    for (const SampleResult& sample : comparison.worstSamples)
        object["worst_samples"].push_back(sampleAsJson(sample));
}

std::string describeComparison(const Comparison& comparison)
{
    TextTable table({"output", ">SQNR", ">cosine"});
    for (const auto& [name, agreement] : comparison.outputs) {
        const std::optional<double> cosine = agreement.cosine();
        table.add({name, describeOutput(agreement), cosine ? formatFixed(*cosine, 6) : "-"});
    }
    for (const DiscreteAgreement& output : comparison.discreteOutputs)
        table.add({output.name, describeOutput(output), "-"});
    std::string text =
        concat("Run ", describe(comparison.execution), ", by ", comparison.runtime.description(),
               ", on ", comparison.describeSamples(),
               comparison.onOwnState ? ", each model on its own state:\n" : ":\n",
               comparison.outputs.empty() ? "The model has no float output to compare.\n" : "",
               comparison.outputs.empty() && comparison.discreteOutputs.empty() ? "" : table.text(),
               describeTask(comparison.task), '\n');
    if (comparison.top1)
        text += concat("Top-1: ", formatFixed(comparison.top1->floatModel, 2), "% float, ",
                       formatFixed(comparison.top1->quantized, 2), "% quantized\n");
    else if (comparison.hasLabels)
        text += concat("No top-1: ", comparison.whyNoTop1, ".\n");
    for (const std::string& sentence : describeAnswers(comparison))
        text += sentence + '\n';
    return text + describeChangedTexts(comparison);
}

void putVerdict(Json& object, const Verdict& verdict)
{
    object["verdict"] = {{"grade", nameOf(verdict.grade)}, {"reason", verdict.reason}};
}

Json toJson(const TaskResult& task)
{
    Json json{{"kind", nameOf(task.kind)}};
    for (const auto& [key, value] : task.details)
        json[key] = key.starts_with("boxes") || key.starts_with("words") ? Json(std::llround(value))
                                                                         : Json(value);
    if (!task.note.empty())
        json["note"] = task.note;
    return json;
}

Json toJson(const Latency& latency)
{
    const auto figuresOf = [](const Latency& part) {
        return Json{{"float", part.floatModel},
                    {"quantized", part.quantized},
                    {"speed", part.speed()},
                    {"speed_low", part.lowSpeed},
                    {"speed_high", part.highSpeed},
                    {"rounds", part.rounds},
                    {"made_up_inputs", !part.madeUpInputs.empty()}};
    };
    Json json = figuresOf(latency);
    if (latency.prompt)
        json["prompt"] = figuresOf(*latency.prompt);
    return json;
}

std::string describeLatency(const Latency& latency)
{
    const auto linesOf = [](const Latency& part, const char* subject) {
        return concat("Latency", subject,
                      part.provider == Provider::Cpu ? " on one thread: " : " on the GPU: ",
                      formatFixed(part.floatModel, 3), " ms float, ",
                      formatFixed(part.quantized, 3), " ms quantized: ", describeSpeed(part), '\n',
                      part.madeUpInputs.empty()
                          ? ""
                          : concat("That was timed on made-up inputs: ", part.madeUpInputs, '\n'));
    };
    return latency.prompt
        ? linesOf(*latency.prompt, " of the prompt") + linesOf(latency, " of one new token")
        : linesOf(latency, "");
}

Json toJson(const std::vector<Skipped>& skipped)
{
    Json list = Json::array();
    for (const auto& [id, reason] : skipped)
        list.push_back({{"id", id}, {"reason", reason}});
    return list;
}

std::string describeSkipped(const std::vector<Skipped>& skipped)
{
    TextTable table({"left in float", "because"});
    // A transformer repeats one reason in every block.
    constexpr std::size_t mostForOneReason = 6;
    std::map<std::string, std::size_t> all;
    std::map<std::string, std::size_t> seen;
    for (const Skipped& each : skipped)
        ++all[each.reason];
    for (const auto& [id, reason] : skipped) {
        if (all[reason] <= mostForOneReason)
            table.add({id, reason});
        else if (seen[reason]++ == 0)
            table.add({concat(id, " and ", all[reason] - 1, " more"), reason});
    }
    return skipped.empty() ? "" : '\n' + table.text();
}

} // namespace quantscope
