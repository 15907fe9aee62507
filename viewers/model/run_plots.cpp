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

QString axisName(RunFigure figure)
{
    return QStringList{RunPlots::tr("output SQNR (dB)"),
                       RunPlots::tr("top-1 drop (points)"),
                       RunPlots::tr("size (MB)"),
                       RunPlots::tr("agreement (%)"),
                       RunPlots::tr("cosine"),
                       RunPlots::tr("KL divergence"),
                       RunPlots::tr("speed (times float's)")}
        .at(static_cast<int>(figure));
}

bool isPlotted(const RecipeRun& run, const TradeOffView& view)
{
    return run.figures.contains(view.x) && run.figures.contains(view.y);
}

PlotData tradeOffPlot(const std::vector<RecipeRun>& runs, const TradeOffView& view)
{
    const auto placeOf = [](RunFigure figure, double value) {
        if (figure == RunFigure::Sqnr)
            return std::clamp(value, 0.0, highestDb);
        return figure == RunFigure::Size ? value / 1e6 : value;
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
    plot.rules.push_back(
        {floatSlot,
         placeOf(view.x, view.x == RunFigure::Size ? static_cast<double>(view.floatBytes) : 1),
         false, RunPlots::tr("float")});
    for (const RunFigure axis : {view.x, view.y}) {
        if (view.goals.contains(axis))
            plot.rules.push_back({goalSlot, placeOf(axis, view.goals.at(axis)), axis == view.y,
                                  RunPlots::tr("goal")});
    }
    if (const auto [figure, good] = goodFigureOf(runs.empty() ? TaskKind::None : runs.back().task);
        figure == view.y && !view.goals.contains(view.y))
        plot.rules.push_back({goalSlot, good, true, RunPlots::tr("goal: a good verdict")});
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
