#include "engine/report/run_text.h"

#include "engine/outline/layer_names.h"

#include <algorithm>
#include <set>

namespace quantscope {
namespace {

constexpr const char* inFile = "as in the file";

using Texts = std::vector<std::string>;

std::string schemesInWords(const LayerSchemes& schemes)
{
    if (schemes.isFloat())
        return "float";
    return concat(toString(schemes.weights, Role::Weight), " + ",
                  toString(schemes.activations, Role::Activation),
                  schemes.form ? concat(", ", nameOf(*schemes.form)) : "");
}

/// For each layer: what a rule gives it, or nothing where it has the recipe's defaults.
Texts exceptionsOf(const RecipeRun& run, const Workspace& workspace)
{
    const std::vector<Layer>& layers = workspace.model().layers();
    Texts texts(layers.size());
    const LayerSchemes usual = defaultSchemes(run.recipe, workspace.hasData());
    for (std::size_t i = 0;
         const LayerSchemes& schemes : schemesByLayer(run.recipe, layers, workspace.hasData())) {
        if (schemes.relevantTo(layers[i]) != usual.relevantTo(layers[i]))
            texts[i] = schemesInWords(schemes);
        ++i;
    }
    return texts;
}

void addLayerDifferences(const std::vector<RecipeRun>& runs, const Workspace& workspace,
                         std::vector<RunDifference>& rows)
{
    const std::vector<LayerName> names = nameLayers(workspace.model());
    std::vector<Texts> byLayer(names.size());
    for (const RecipeRun& run : runs) {
        const Texts exceptions = exceptionsOf(run, workspace);
        for (std::size_t i = 0; i < names.size(); ++i)
            byLayer[i].push_back(exceptions[i]);
    }
    std::map<Texts, Texts> layersOf;
    for (std::size_t i = 0; i < names.size(); ++i)
        layersOf[byLayer[i]].push_back(names[i].brief);
    for (Texts& values : byLayer) {
        const Texts layers = std::exchange(layersOf[values], {});
        if (layers.empty() || std::ranges::count(values, values.front()) == std::ssize(values))
            continue;
        for (std::size_t i = 0; i < values.size(); ++i) {
            if (values[i].empty())
                values[i] = runs[i].file.empty() ? "as its other layers" : "–";
        }
        rows.push_back({listOf(layers, 2), values});
    }
}

} // namespace

RecipeRun runOf(const Workspace& workspace, const MeasuredRecipe& point)
{
    RecipeRun run = runOf(workspace, point.recipe);
    run.name = point.name;
    run.origin = RecipeRun::Origin::Search;
    run.isOnPart = true;
    run.figures[Figure::Size] = static_cast<double>(point.bytes);
    if (point.speed)
        run.figures[Figure::Speed] = *point.speed;
    if (point.figures.samples > 0)
        run.adopt(point.figures);
    return run;
}

FigureValues figuresOf(const std::vector<Goal>& goals)
{
    FigureValues figures;
    for (const Goal& goal : goals)
        figures[goal.figure] = goal.value;
    return figures;
}

std::string describeFigure(const RecipeRun& run, Figure figure)
{
    return run.figures.contains(figure) ? describe(figure, run.figures.at(figure)) : "";
}

std::string describeSamples(const RecipeRun& run, const Workspace& workspace)
{
    if (run.samples == 0)
        return "no data";
    if (workspace.canEvaluate() && run.data != workspace.dataFingerprint())
        return "earlier data";
    if (!run.runtime.empty() && run.runtime != workspace.runtime().info().description())
        return run.runtime;
    if (run.isOnPart)
        return countOf(run.samples, "held-out sample");
    return countOf(run.samples,
                   workspace.dataSettings().evaluation.empty() ? "calibration sample"
                                                               : "evaluation sample");
}

std::vector<RunDifference> differencesBetween(const std::vector<RecipeRun>& runs,
                                              const Workspace& workspace)
{
    std::vector<RunDifference> rows;
    const auto compare = [&](const char* subject, const auto& read) {
        Texts values;
        for (const RecipeRun& run : runs)
            values.push_back(run.file.empty() ? concat(read(run.recipe)) : inFile);
        std::set<std::string> distinct(values.begin(), values.end());
        if (std::ranges::count_if(runs, &Path::empty, &RecipeRun::file) > 1)
            distinct.erase(inFile);
        if (distinct.size() > 1)
            rows.push_back({subject, values});
    };
    const auto defaults = [&](const Recipe& recipe) {
        return defaultSchemes(recipe, workspace.hasData());
    };
    compare("Weights",
            [&](const Recipe& r) { return toString(defaults(r).weights, Role::Weight); });
    compare("Activations",
            [&](const Recipe& r) { return toString(defaults(r).activations, Role::Activation); });
    compare("Form", [](const Recipe& r) { return nameOf(r.form); });
    compare("Recovery", [](const Recipe& r) {
        const auto steps = r.recover.names();
        return steps.empty() ? "none" : listOf({steps.begin(), steps.end()});
    });
    // Beside a file alone, these would make rows that say nothing.
    if (std::ranges::count_if(runs, &Path::empty, &RecipeRun::file) > 1) {
        compare("Target", [](const Recipe& r) { return titleOf(r.target); });
        compare("Target CPU", [](const Recipe& r) { return nameOf(r.targetCpu); });
        compare("Rounding", [](const Recipe& r) { return titleOf(r.convention); });
    }
    addLayerDifferences(runs, workspace, rows);
    return rows;
}

} // namespace quantscope
