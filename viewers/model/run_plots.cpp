#include "viewers/model/run_plots.h"

#include "engine/report/run_text.h"
#include "viewers/kit/words.h"
#include "viewers/model/accuracy_plots.h"

#include <QCoreApplication>

namespace quantscope {
namespace {

struct RunPlots {
    Q_DECLARE_TR_FUNCTIONS(RunPlots)
};

constexpr int goalSlot = 2;

/// Anything higher is the noise of float arithmetic, and would flatten the rest of the plot.
constexpr double highestDb = 100;

} // namespace

QString axisName(Figure figure)
{
    const FigureInfo& info = infoOf(figure);
    return toQString(concat(figure == Figure::Sqnr ? "output " : "", info.label,
                            info.unit.empty() ? "" : concat(" (", info.unit, ')')));
}

bool isPlotted(const RecipeRun& run, const TradeOffView& view)
{
    return run.figures.contains(view.x) && run.figures.contains(view.y);
}

PlotData tradeOffPlot(const std::vector<RecipeRun>& runs, const TradeOffView& view)
{
    const auto placeOf = [](Figure figure, double value) {
        if (figure == Figure::Sqnr)
            return std::clamp(value, 0.0, highestDb);
        return value / infoOf(figure).unitSize;
    };
    PlotData plot{PlotData::Kind::Scatter, axisName(view.x), axisName(view.y)};
    for (const RecipeRun& run : runs) {
        const auto chosen = std::ranges::find(view.chosen, run.number);
        const bool isCurrent = run.number == view.current;
        const int usual = isCurrent ? recipeSlot : floatSlot;
        const bool isChosen = chosen != view.chosen.end();
        QString name = QString("#%1").arg(run.number);
        if (isCurrent)
            name += RunPlots::tr(" current");
        else if (run.isNamed || !run.file.empty())
            name += ' ' + toQString(run.name);
        plot.points.push_back({placeOf(view.x, run.figures.at(view.x)),
                               placeOf(view.y, run.figures.at(view.y)),
                               isChosen ? static_cast<int>(chosen - view.chosen.begin()) : usual,
                               name, run.isOnPart, true});
    }
    // Float's size is mostly so far off that it would squeeze the points into a corner.
    const double ofFloat =
        placeOf(view.x, view.x == Figure::Size ? static_cast<double>(view.floatBytes) : 1);
    if (view.x != Figure::Size
        || std::ranges::any_of(plot.points,
                               [ofFloat](const PlotPoint& point) { return 2 * point.x > ofFloat; }))
        plot.rules.push_back({floatSlot, ofFloat, false, RunPlots::tr("float")});
    for (const Figure axis : {view.x, view.y}) {
        if (view.goals.contains(axis))
            plot.rules.push_back({goalSlot, placeOf(axis, view.goals.at(axis)), axis == view.y,
                                  RunPlots::tr("goal")});
    }
    if (const auto [figure, limits] =
            leadingFigureOf(runs.empty() ? TaskKind::None : runs.back().task);
        figure == view.y && !view.goals.contains(view.y))
        plot.rules.push_back({goalSlot, limits.good, true, RunPlots::tr("goal: a good verdict")});
    return plot;
}

PlotData errorByLayerPlot(const std::vector<RecipeRun>& runs, const QStringList& names)
{
    PlotData plot{.kind = PlotData::Kind::PerChannel,
                  .xLabel = RunPlots::tr("layer"),
                  .yLabel = RunPlots::tr("error after the layer (%)"),
                  .isPickable = true,
                  .stepNames = names};
    for (int slot = 0; const RecipeRun& run : runs) {
        PlotSeries series{.slot = slot++, .start = 0.5, .name = QString("#%1").arg(run.number)};
        for (const std::optional<double>& sqnr : run.sqnrByLayer)
            series.values.push_back(sqnr ? errorPercent(*sqnr) : NAN);
        if (series.values.size() == static_cast<std::size_t>(names.size()))
            plot.series.push_back(std::move(series));
    }
    return plot;
}

} // namespace quantscope
