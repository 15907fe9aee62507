#pragma once

#include "engine/diagnose/diagnosis.h"
#include "engine/tune/tuning.h"
#include "viewers/kit/plot_data.h"

namespace quantscope {

/// These two have a step for each of `names`, the model's layers.
[[nodiscard]] PlotData harmPlot(const Diagnosis& diagnosis, const QStringList& names);
[[nodiscard]] PlotData buildUpPlot(const Diagnosis& diagnosis, const QStringList& names);

/// Accuracy against speed or size, whichever is preferred, with a point for each of the tuning's,
/// in their order.
[[nodiscard]] PlotData tradeOffPlot(const Tuning& tuning, const SearchRequest& request);

} // namespace quantscope
