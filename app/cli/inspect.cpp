#include "app/cli/commands.h"
#include "engine/base/staged_output.h"
#include "engine/plan/target_profile.h"
#include "engine/workspace/inspection.h"
#include "viewers/report/plot_picture.h"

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

} // namespace

ExitCode runInspect(const InspectArguments& arguments, const Context& context)
{
    Inspection inspection{arguments.layer, parseAll(arguments.weights, Role::Weight),
                          parseAll(arguments.activations, Role::Activation)};
    if (arguments.convention)
        inspection.convention = parseConvention(*arguments.convention);
    const Workspace workspace = openWorkspace(arguments, context);
    if (const std::vector<FileLayer> stored = storedLayersFor(workspace, inspection, context.job);
        !stored.empty() && (arguments.plot.empty() || workspace.model().layers().empty())) {
        if (!arguments.plot.empty())
            throw badInput(describeQuantizedLayers(stored), " A plot needs float weights.");
        context.console.print(std::bind_front(renderQuantizedLayers, workspace, stored),
                              [] { return SummaryPictures(); });
        return ExitCode::Done;
    }
    inspection =
        withDefaults(std::move(inspection), workspace.hasData(), usualTargetOf(workspace.model()));
    std::optional<StagedOutput> picture;
    if (!arguments.plot.empty()) {
        if (lowerCase(arguments.plot.extension().string()) != ".png")
            throw badInput("The plot is written as PNG, so its name must end in .png, unlike ",
                           shown(arguments.plot), '.');
        picture.emplace(arguments.plot, workspace.inputPaths());
    }

    const std::vector<LayerInspection> results = inspect(workspace, inspection, context.job);
    SummaryPictures drawn;
    std::string plotted;
    if (picture || (context.console.sendsEvents() && !results.empty())) {
        const LayerInspection worst = plotWorstLayer(workspace, inspection, results, context.job);
        const Layer& layer = workspace.model().layers()[worst.layer];
        const std::string title =
            concat(arguments.model.filename().string(), ": ", layer.id, " (", layer.op, ')',
                   workspace.hasRandomData() ? ", on random data" : "");
        drawn = {{title, drawLayerPicture(title, worst.cards)}};
        plotted = layer.id;
    }
    if (picture) {
        picture->write([&](std::ostream& stream) { stream << drawn.front().png; });
        context.job.throwIfCancelled();
        picture->commit();
        context.console.message(
            concat("Plotted ", inQuotes(plotted),
                   results.size() > 1 ? ", the layer with the lowest SQNR," : "", " to ",
                   shown(arguments.plot), '.'));
    }
    warnOfInputs(context.console, workspace);
    context.console.print(std::bind_front(renderInspection, workspace, inspection, results),
                          [&drawn] { return drawn; });
    return ExitCode::Done;
}

} // namespace quantscope::cli
