#include "engine/plan/recipe_file.h"
#include "engine/report/result_parts.h"

namespace quantscope {
namespace {

void putPredicted(Json& object, TaskKind kind, const std::optional<Noise>& noise)
{
    const bool isFinite = noise && noise->sqnr().status == Sqnr::Status::Finite;
    object["predicted_sqnr_db"] = isFinite ? Json(noise->sqnr().db) : Json();
    object["predicted_status"] = noise ? Json(noise->sqnr().statusName()) : Json();
    object["task"] = noise ? toJson(predictedTask(kind, *noise)) : Json();
}

std::string harmAsJson(const Workspace& workspace, const Recipe& recipe,
                       const Prediction& prediction)
{
    Json json{{"samples", prediction.samples}};
    putPredicted(json, prediction.task, prediction.whole);
    json["recipe"] = Json::parse(toJson(recipe));
    json["quantizers"] = Json::array();
    for (const QuantizerHarm& harm : prediction.quantizers) {
        Json entry{{"layer", workspace.model().layers()[harm.layer].id},
                   {"kind", nameOf(harm.kind)},
                   {"tensor", harm.tensor},
                   {"scheme", toString(harm.scheme, schemeRoleOf(harm.kind))},
                   {"share", 100 * harm.share}};
        putPredicted(entry, prediction.task, harm.noise);
        json["quantizers"].push_back(std::move(entry));
    }
    json["not_predicted"] = toJson(prediction.notPredicted);
    return dumped(std::move(json), workspace);
}

} // namespace

std::string renderHarm(const Workspace& workspace, const Recipe& recipe,
                       const Prediction& prediction, Style style)
{
    if (style == Style::Json)
        return harmAsJson(workspace, recipe, prediction);
    const std::vector<Layer>& layers = workspace.model().layers();
    TextTable table({">share", ">alone", "", "kind", "scheme", "layer", "tensor"});
    for (const QuantizerHarm& harm : prediction.quantizers)
        table.add({harm.noise ? formatFixed(100 * harm.share, 1) + '%' : "-",
                   harm.noise ? toString(harm.noise->sqnr()) : "never run",
                   harm.noise ? predictedTask(prediction.task, *harm.noise).headline : "",
                   std::string(nameOf(harm.kind)), toString(harm.scheme, schemeRoleOf(harm.kind)),
                   layers[harm.layer].id, harm.tensor});
    std::string text = prediction.quantizers.empty() ? "" : table.text() + '\n';
    for (const Skipped& node : prediction.notPredicted)
        text += concat("The quantizers before ", inQuotes(node.id),
                       " were measured by trials: ", printable(node.reason), ".\n");
    const std::string headline = predictedTask(prediction.task, prediction.whole).headline;
    return concat(text, "The recipe has ", nameOf(recipe, layers), ". From ",
                  countOf(prediction.samples, "sample"), ", its whole export is predicted to have ",
                  toString(prediction.whole.sqnr()),
                  headline.empty() ? "" : concat(" (", headline, ')'),
                  ". No export was run; the command 'diagnose' measures it, and finds causes.\n");
}

} // namespace quantscope
