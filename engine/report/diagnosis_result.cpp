#include "engine/report/answer_text.h"
#include "engine/report/result_parts.h"

namespace quantscope {
namespace {

/// Sets `STEM_sqnr_db`, and `STEM_status` beside it. Both are null for what was not measured.
void putFigure(Json& object, const std::string& stem, const std::optional<Sqnr>& sqnr)
{
    object[stem + "_sqnr_db"] =
        sqnr && sqnr->status == Sqnr::Status::Finite ? Json(sqnr->db) : Json();
    object[stem + "_status"] = sqnr ? Json(sqnr->statusName()) : Json();
}

Json toJson(const Finding& finding)
{
    Json json{{"cause", nameOf(finding.evidence.cause)},
              {"evidence", finding.evidence.text},
              {"fix", finding.fixText},
              {"fix_weights", toString(finding.fix.weights, Role::Weight)},
              {"fix_activations", toString(finding.fix.activations, Role::Activation)}};
    if (const std::string& result = finding.evidence.result; !result.empty()) {
        json["result"] = result;
        json["fix_result"] = toString(finding.fix.values.at(result), Role::Activation);
    }
    putFigure(json, "fixed_alone", finding.alone.after);
    putFigure(json, "fixed_overall", finding.overall.after);
    json["fixed_speed"] = finding.speedAfter ? Json(*finding.speedAfter) : Json();
    return json;
}

Json toJson(const LayerDiagnosis& layer)
{
    Json json{{"id", layer.id}};
    putFigure(json, "output", layer.alone.whole);
    json["status"] = json["output_status"];
    putFigure(json, "weights", layer.alone.weights);
    putFigure(json, "activations", layer.alone.activations);
    json["result"] = layer.result.empty() ? Json() : Json(layer.result);
    putFigure(json, "result", layer.alone.result);
    putFigure(json, "predicted", layer.predicted.whole);
    putFigure(json, "predicted_result", layer.predicted.result);
    putFigure(json, "without", layer.without.whole);
    putFigure(json, "without_weights", layer.without.weights);
    putFigure(json, "without_activations", layer.without.activations);
    putFigure(json, "built_up", layer.builtUp);
    json["task"] = quantscope::toJson(layer.task);
    json["findings"] = Json::array();
    for (const Finding& finding : layer.findings)
        json["findings"].push_back(toJson(finding));
    return json;
}

} // namespace

std::string describeProof(const Comparison& proof)
{
    TextTable worst({"worst samples", ">SQNR", ""});
    for (const SampleResult& sample : proof.worstSamples)
        worst.add({nameOrNumberOf(sample), toString(sample.sqnr), describeClasses(sample)});
    return describeComparison(proof) + (proof.worstSamples.empty() ? "" : '\n' + worst.text());
}

std::string describeRemedies(const Diagnosis& diagnosis)
{
    if (diagnosis.remedies.empty())
        return {};
    return concat("\nChanges to the whole model that help, the best first. As it is, it has ",
                  toString(diagnosis.overall),
                  diagnosis.speed
                      ? concat(" at ", formatFixed(*diagnosis.speed, 2), " times float's speed")
                      : "",
                  " on these ", countOf(diagnosis.samples, "sample"), ".\n",
                  describePoints(diagnosis.remedies, std::nullopt));
}

std::string describeRanking(const Diagnosis& diagnosis)
{
    if (diagnosis.layers.empty())
        return {};
    const auto cell = [](const std::optional<Sqnr>& sqnr) { return sqnr ? toString(*sqnr) : "-"; };
    TextTable table({"layer", ">predicted", ">alone", ">weights", ">activations", ">result",
                     ">all but it", ">weights", ">activations", ">built up",
                     diagnosis.layers.front().task.loss ? "alone, by the task" : ""});
    std::string findings;
    std::size_t unmeasured = 0;
    for (const LayerDiagnosis& layer : diagnosis.layers) {
        if (!layer.alone.whole) {
            ++unmeasured;
            continue;
        }
        table.add({layer.id, cell(layer.predicted.whole), cell(layer.alone.whole),
                   cell(layer.alone.weights), cell(layer.alone.activations),
                   cell(layer.alone.result), cell(layer.without.whole), cell(layer.without.weights),
                   cell(layer.without.activations), cell(layer.builtUp),
                   layer.task.loss ? layer.task.headline : ""});
        for (const Finding& finding : layer.findings)
            findings += concat('\n', printable(layer.id), ": ", titleOf(finding.evidence.cause),
                               "\n  ", finding.evidence.text, "\n  Fix: ", finding.fixText, ' ',
                               describeGain(finding), '\n');
    }
    return concat("\nThe worst output's SQNR on ", countOf(diagnosis.samples, "sample"),
                  ", which is ", toString(diagnosis.overall), " with every layer quantized:\n",
                  table.text(),
                  unmeasured > 0 ? concat("Not measured alone: ", countOf(unmeasured, "layer"),
                                          ". The command 'harm' predicts them all, and the flag "
                                          "--all-layers measures them.\n")
                                 : "",
                  findings);
}

std::string diagnosisAsJson(const Workspace& workspace, const Diagnosis& diagnosis)
{
    Json json = Json::object();
    putComparison(json, diagnosis.proof);
    putVerdict(json, diagnosis.verdict);
    putOldestRuntime(json, diagnosis.oldestRuntime);
    json["ranking_samples"] = diagnosis.samples;
    putFigure(json, "overall", diagnosis.overall);
    json["speed"] = diagnosis.speed ? Json(*diagnosis.speed) : Json();
    json["summary"] = verdictOn(diagnosis);
    json["cut_short"] = diagnosis.isCutShort;
    json["remedies"] = Json::array();
    for (const MeasuredRecipe& remedy : diagnosis.remedies)
        json["remedies"].push_back(quantscope::toJson(remedy));
    json["layers"] = Json::array();
    for (const LayerDiagnosis& layer : diagnosis.layers)
        json["layers"].push_back(toJson(layer));
    return dumped(json, workspace);
}

} // namespace quantscope
