#pragma once

#include "engine/audit/quantized_file.h"
#include "viewers/kit/plot_data.h"

namespace quantscope {

/// These two are of a layer of a quantized file that has been opened alone.
[[nodiscard]] PlotData codesPlot(const FileLayer& layer);
[[nodiscard]] PlotData scalesPlot(const FileLayer& layer);

} // namespace quantscope
