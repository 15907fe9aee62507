#include "app/cli/reporting.h"
#include "app/cli/table.h"
#include "engine/base/staged_output.h"
#include "engine/workspace/inspection.h"
#include "viewers/plot_picture.h"

#include <utility>

namespace quantscope::cli {
namespace {

std::vector<Scheme> parseAll(const std::vector<std::string>& texts, Role role)
{
    std::vector<Scheme> schemes;
    schemes.reserve(texts.size());
    for (const std::string& text : texts)
        schemes.push_back(parseScheme(text, role));
    return schemes;
}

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
    if (!part.analysis) {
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
    if (!part.analysis) {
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

void print(const Workspace& workspace, const Inspection& inspection,
           const std::vector<LayerInspection>& results, Console& console)
{
    Table table(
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
    Json whole{{"layers", layers}};
    warnOfInputs(console, workspace, whole);
    if (console.wantsJson())
        printJson(console, whole);
    else
        console.print(table.text());
}

} // namespace

ExitCode runInspect(const InspectArguments& arguments, const Context& context)
{
    Inspection inspection{arguments.layer, parseAll(arguments.weights, Role::Weight),
                          parseAll(arguments.activations, Role::Activation)};
    if (arguments.convention)
        inspection.convention = parseConvention(*arguments.convention);
    const Workspace workspace = openWorkspace(arguments, context);
    inspection = withDefaults(std::move(inspection), workspace.hasData());
    std::optional<StagedOutput> picture;
    if (!arguments.plot.empty()) {
        if (lowerCase(arguments.plot.extension().string()) != ".png")
            throw badInput("The plot is written as PNG, so its name must end in .png, unlike ",
                           shown(arguments.plot), '.');
        picture.emplace(arguments.plot, workspace.inputPaths());
    }

    const std::vector<LayerInspection> results = inspect(workspace, inspection, context.job);
    if (picture) {
        const LayerInspection worst = plotWorstLayer(workspace, inspection, results, context.job);
        const Layer& layer = workspace.model().layers()[worst.layer];
        const std::string png = drawLayerPicture(
            concat(arguments.model.filename().string(), ": ", layer.id, " (", layer.op, ')',
                   workspace.hasRandomData() ? ", on random data" : ""),
            worst.cards);
        picture->write([&](std::ostream& stream) { stream << png; });
        context.job.throwIfCancelled();
        picture->commit();
        context.console.message(
            concat("Plotted ", inQuotes(layer.id),
                   results.size() > 1 ? ", the layer with the lowest SQNR," : "", " to ",
                   shown(arguments.plot), '.'));
    }
    print(workspace, inspection, results, context.console);
    return ExitCode::Done;
}

} // namespace quantscope::cli
