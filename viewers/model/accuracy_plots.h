#pragma once

#include "engine/diagnose/diagnosis.h"
#include "viewers/kit/plot_data.h"

namespace quantscope {

/// The RMS of the error, in percent of the signal's. Anything worse than no signal counts as that.
[[nodiscard]] double errorPercent(double sqnrDb);

[[nodiscard]] PlotData plotByLayer(const QStringList& names, const QString& yLabel,
                                   std::vector<PlotSeries> series);

/// These two have a step for each of `names`, the model's layers.
[[nodiscard]] PlotData harmPlot(const Diagnosis& diagnosis, const QStringList& names);
[[nodiscard]] PlotData buildUpPlot(const Diagnosis& diagnosis, const QStringList& names);

} // namespace quantscope
