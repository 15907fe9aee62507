#include "engine/report/result_parts.h"

#include "engine/report/answer_text.h"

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

void putComparison(Json& object, const Comparison& comparison)
{
    object["execution"] = nameOf(comparison.execution);
    object["samples"] = comparison.samples;
    object["outputs"] = Json::array();
    for (const auto& [name, agreement] : comparison.outputs) {
        Json output{{"name", name}};
        putSqnr(output, agreement.sqnr());
        const std::optional<double> cosine = agreement.cosine();
        output["cosine"] = cosine ? Json(*cosine) : Json();
        if (agreement.shapesDiffered())
            output["shapes_differ"] = true;
        object["outputs"].push_back(std::move(output));
    }
    if (comparison.top1) {
        object["top1_float"] = comparison.top1->floatModel;
        object["top1_quantized"] = comparison.top1->quantized;
    }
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
        table.add({name, agreement.shapesDiffered() ? "shapes differ" : toString(agreement.sqnr()),
                   cosine ? formatFixed(*cosine, 6) : "-"});
    }
    std::string text = concat(
        "Run ", describe(comparison.execution), ", by ONNX Runtime ", runtimeVersion(), ", on ",
        countOf(comparison.samples, "sample"),
        comparison.onOwnState ? ", each model on its own state:\n" : ":\n",
        comparison.outputs.empty() ? "The model has no float output to compare.\n" : table.text());
    if (comparison.top1)
        text += concat("Top-1: ", formatFixed(comparison.top1->floatModel, 2), "% float, ",
                       formatFixed(comparison.top1->quantized, 2), "% quantized\n");
    else if (comparison.hasLabels)
        text += concat("No top-1: ", comparison.whyNoTop1, ".\n");
    for (const std::string& sentence : describeAnswers(comparison))
        text += sentence + '\n';
    return text;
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
    for (const auto& [id, reason] : skipped)
        table.add({id, reason});
    return skipped.empty() ? "" : '\n' + table.text();
}

} // namespace quantscope
