#include "engine/report/result_parts.h"

#include "engine/plan/target_profile.h"
#include "engine/report/answer_text.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Adds how the file stores the layer's weights and rounds its input.
void describeStored(const Audit& audit, std::size_t layer, std::vector<std::string>& row,
                    Json& entry)
{
    const StoredLayer* stored = audit.stored(layer);
    const std::optional<TensorAnalysis> weight =
        audit.analyze(layer, Detail::Figures)[Part::Weight].analysis;
    if (stored == nullptr || !weight)
        return;
    const std::string scheme = toString(weight->scheme, Role::Weight);
    const std::string_view rewriting = audit.rewriting(layer);
    const auto [least, greatest] = std::ranges::minmax(stored->weight.params.scales);
    row.insert(row.end(),
               {rewriting.empty() ? scheme : concat(scheme, ", ", rewriting),
                toString(weight->stats.sqnr()), concat(weight->scaleCount),
                least == greatest ? formatBrief(least)
                                  : formatBrief(least) + " to " + formatBrief(greatest)});
    entry["weights"] = {{"scheme", scheme},
                        {"scales", weight->scaleCount},
                        {"min_scale", least},
                        {"max_scale", greatest},
                        {"max_abs_error", weight->stats.maxAbsError},
                        {"bits_per_element", weight->bitsPerElement}};
    if (!rewriting.empty())
        entry["weights"]["rewritten"] = rewriting;
    putSqnr(entry["weights"], weight->stats.sqnr());
    if (const std::optional<QuantParams>& input = stored->input) {
        row.push_back(concat(infoOf(input->format).name, ", ", formatBrief(input->scales[0]), ", ",
                             input->zeroPoints[0]));
        entry["input"] = {{"dynamic", false},
                          {"format", infoOf(input->format).name},
                          {"scale", input->scales[0]},
                          {"zero_point", input->zeroPoints[0]}};
    } else if (stored->hasDynamicInput) {
        row.emplace_back("dynamic");
        entry["input"] = {{"dynamic", true}};
    }
}

/// Returns the table of a GGUF file's tensors, and fills in their JSON.
std::string describeTensors(const Model& model, const FileComparison& comparison, Json& layers)
{
    double whole = DBL_MIN;
    for (const Noise& noise : comparison.harm)
        whole += noise.ofTask();
    TextTable table({"tensor", "type", ">bits", ">SQNR", ">predicted KL", ">share"});
    for (std::size_t i = 0; i < model.layers().size(); ++i) {
        const std::optional<TensorAnalysis> weight =
            comparison.audit->analyze(i, Detail::Figures)[Part::Weight].analysis;
        if (!weight)
            continue;
        const std::string& id = model.layers()[i].id;
        const std::string type = toString(weight->scheme, Role::Weight);
        std::vector<std::string> row{id, type, formatFixed(weight->bitsPerElement, 2),
                                     toString(weight->stats.sqnr())};
        Json& entry = layers.emplace_back(Json{{"id", id},
                                               {"weights",
                                                {{"scheme", type},
                                                 {"scales", weight->scaleCount},
                                                 {"max_abs_error", weight->stats.maxAbsError},
                                                 {"bits_per_element", weight->bitsPerElement}}},
                                               {"input", nullptr},
                                               {"sqnr_db", nullptr},
                                               {"status", nullptr}});
        putSqnr(entry["weights"], weight->stats.sqnr());
        if (!comparison.harm.empty()) {
            const double kl = comparison.harm[i].ofTask();
            entry.update({{"predicted_kl", kl}, {"share", 100 * kl / whole}});
            row.insert(row.end(), {formatBrief(kl), formatFixed(100 * kl / whole, 1) + '%'});
        }
        row.resize(6);
        table.add(std::move(row));
    }
    return concat(layers.empty() ? "" : table.text(),
                  comparison.whyNoHarm.empty() ? "" : "Harm could not be predicted. ",
                  comparison.whyNoHarm, '\n');
}

} // namespace

std::string renderFileComparison(const Workspace& workspace, const FileComparison& comparison,
                                 const std::vector<std::string>& missed, Style style)
{
    TextTable table({"layer", ">output SQNR", "weights stored as", ">weight SQNR", ">scales",
                     "of size", "input: format, scale, zero point"});
    Json layers = Json::array();
    auto measured = comparison.layers.begin();
    for (std::size_t i = 0; i < workspace.model().layers().size(); ++i) {
        const bool isProbed = comparison.audit->probeFor(i).has_value();
        if (!isProbed && comparison.audit->stored(i) == nullptr)
            continue;
        const std::string& id = workspace.model().layers()[i].id;
        std::vector<std::string> row{id, "not observable"};
        Json& entry = layers.emplace_back(Json{{"id", id},
                                               {"weights", nullptr},
                                               {"input", nullptr},
                                               {"sqnr_db", nullptr},
                                               {"status", nullptr}});
        if (isProbed) {
            const Agreement& agreement = measured++->agreement;
            row.back() = describeOutput(agreement);
            putSqnr(entry, agreement.sqnr());
        }
        describeStored(*comparison.audit, i, row, entry);
        table.add(std::move(row));
    }
    const Model& model = workspace.model();
    std::string text;
    if (model.gguf())
        text = describeTensors(model, comparison, layers);
    else if (!layers.empty())
        text =
            "The error that has built up by each layer's output, run exactly, with nothing fused:\n"
            + table.text() + '\n';
    const std::vector<std::string> unmatched = comparison.audit->unmatched();
    if (style == Style::Json) {
        Json json = Json::object();
        putComparison(json, comparison.outputs);
        putOldestRuntime(json, comparison.oldestRuntime);
        json["layers_execution"] = nameOf(Execution::Exact);
        json["layers"] = std::move(layers);
        json["unmatched"] = unmatched;
        json["missed"] = missed;
        if (!comparison.whyNoHarm.empty())
            json["why_no_harm"] = comparison.whyNoHarm;
        putLeftToCpu(json, comparison.leftToCpu);
        if (comparison.latency)
            json["latency_ms"] = toJson(*comparison.latency);
        if (comparison.verdict)
            putVerdict(json, *comparison.verdict);
        return dumped(json, workspace);
    }
    if (!unmatched.empty())
        text += concat("The weights of ", countOf(unmatched.size(), "layer"),
                       " are float or are stored in an unknown way: ", listOf(unmatched), ".\n\n");
    text += concat(describeOldestRuntime(comparison.oldestRuntime, usualTargetOf(model)), '\n',
                   describeComparison(comparison.outputs));
    if (comparison.leftToCpu)
        text += describe(*comparison.leftToCpu) + '\n';
    if (comparison.latency)
        text += describeLatency(*comparison.latency);
    return comparison.verdict ? concat(text, '\n', describeVerdict(*comparison.verdict), '\n')
                              : text;
}

} // namespace quantscope
