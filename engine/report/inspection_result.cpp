#include "engine/report/result_parts.h"

#include <utility>

namespace quantscope {
namespace {

/// By the convention's name; empty unless the conventions were compared.
std::map<std::string_view, std::uint64_t> differingCodes(const TensorAnalysis& analysis)
{
    std::map<std::string_view, std::uint64_t> counts;
    for (const Convention convention : allConventions) {
        if (const Disagreement& found = analysis.unlike.at(static_cast<std::size_t>(convention));
            !found.values.counts.empty())
            counts[nameOf(convention)] = found.count;
    }
    return counts;
}

Json toJson(const PartAnalysis& part, const Scheme& scheme, Role role)
{
    Json json{{"scheme", toString(scheme, role)}, {"tensor", part.name}};
    if (!part.analysis || !part.absence.empty()) {
        putSqnr(json, {part.holdsNonFinite ? Sqnr::Status::NonFinite : Sqnr::Status::NoSignal});
        json.update({{"mse", nullptr},
                     {"max_abs_error", nullptr},
                     {"clipped_fraction", nullptr},
                     {"bits_per_element", nullptr},
                     {"reason", part.absence}});
        return json;
    }
    const ErrorStats& stats = part.analysis->stats;
    putSqnr(json, stats.sqnr());
    json.update({{"mse", stats.mse()},
                 {"max_abs_error", stats.maxAbsError},
                 {"clipped_fraction", stats.clippedFraction()},
                 {"bits_per_element", part.analysis->bitsPerElement},
                 {"estimated", part.analysis->estimated}});
    for (const auto& [convention, count] : differingCodes(*part.analysis))
        json["codes_unlike"][std::string(convention)] = count;
    return json;
}

std::vector<std::string> toRow(const PartAnalysis& part, const Scheme& scheme, Role role)
{
    std::vector<std::string> row{"", role == Role::Weight ? "weights" : "input",
                                 toString(scheme, role)};
    if (!part.analysis || !part.absence.empty()) {
        row.insert(row.end(), {"-", "-", "-", "-", "-", part.absence});
        return row;
    }
    const ErrorStats& stats = part.analysis->stats;
    row.insert(row.end(),
               {toString(stats.sqnr()), formatBrief(stats.mse()), formatBrief(stats.maxAbsError),
                formatBrief(100 * stats.clippedFraction()) + '%',
                formatFixed(part.analysis->bitsPerElement, 2),
                part.analysis->estimated ? "estimated" : ""});
    for (const auto& [convention, count] : differingCodes(*part.analysis)) {
        if (count > 0)
            row.back() += concat(row.back().empty() ? "" : ", ", countOf(count, "code"), " unlike ",
                                 convention);
    }
    return row;
}

} // namespace

std::string renderInspection(const Workspace& workspace, const Inspection& inspection,
                             const std::vector<LayerInspection>& results, Style style)
{
    TextTable table(
        {"layer", "tensor", "scheme", ">SQNR", ">MSE", ">max error", ">clipped", ">bits", ""});
    Json layers = Json::array();
    for (const LayerInspection& result : results) {
        std::string id = workspace.model().layers()[result.layer].id;
        Json json{{"id", id}, {"weights", Json::array()}, {"activations", Json::array()}};
        const auto add = [&](Part which, Role role, const std::vector<Scheme>& schemes) {
            for (std::size_t i = 0; i < schemes.size() && !result.cards[i][which].name.empty();
                 ++i) {
                json[role == Role::Weight ? "weights" : "activations"].push_back(
                    toJson(result.cards[i][which], schemes[i], role));

                std::vector<std::string> row = toRow(result.cards[i][which], schemes[i], role);
                row.front() = std::exchange(id, {});
                table.add(std::move(row));
                if (const PartAnalysis& second = result.cards[i][Part::SecondWeight];
                    role == Role::Weight && second.analysis) {
                    json["second_weights"].push_back(toJson(second, schemes[i], role));
                    row = toRow(second, schemes[i], role);
                    row[1] = "second weights";
                    table.add(std::move(row));
                }
            }
        };
        add(Part::Weight, Role::Weight, inspection.weights);
        add(Part::Input, Role::Activation, inspection.activations);
        layers.push_back(std::move(json));
    }
    Json result{{"layers", layers}};
    std::string text = table.text();
    if (workspace.hasData()) {
        putRuntime(result, workspace.runtime().info());
        text +=
            concat("\nThe activations come from ", workspace.runtime().info().description(), ".\n");
    }
    return style == Style::Json ? dumped(std::move(result), workspace) : text;
}

} // namespace quantscope
