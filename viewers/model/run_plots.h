#pragma once

#include "engine/workspace/runs.h"
#include "viewers/kit/plot_data.h"

namespace quantscope {

/// The name of an axis, with its unit.
[[nodiscard]] QString axisName(Figure figure);

/// What a trade-off plot shows, and what it marks.
struct TradeOffView {
    Figure x = Figure::Speed;
    Figure y = Figure::Sqnr;
    std::uint64_t floatBytes = 0;
    FigureValues goals;
    int current = 0;         ///< The number of the run that has the present recipe.
    std::vector<int> chosen; ///< These get the cards' colours, in turn.
};

/// Whether the run has a point in that plot.
[[nodiscard]] bool isPlotted(const RecipeRun& run, const TradeOffView& view);

/// A point for each of `runs`, all of which must be `isPlotted()`. Those that were measured on a
/// part of the samples are hollow.
[[nodiscard]] PlotData tradeOffPlot(const std::vector<RecipeRun>& runs, const TradeOffView& view);

/// The error that has built up after each of `names`, the model's layers, in the cards' colours.
[[nodiscard]] PlotData errorByLayerPlot(const std::vector<RecipeRun>& runs,
                                        const QStringList& names);

} // namespace quantscope
