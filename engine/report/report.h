#pragma once

#include "engine/outline/graph_figures.h"
#include "engine/outline/graph_layout.h"
#include "engine/workspace/overview.h"
#include "engine/workspace/preview.h"
#include "engine/workspace/tensor_probe.h"

namespace quantscope {

struct ReportedLayer {
    std::string id;
    std::string op;
    LayerSchemes schemes; ///< With `none` for whatever stays float.
    LayerGlance glance;
};

/// All that a report says of a model under a recipe.
struct Report {
    std::string modelName;
    Recipe recipe;
    Outcome outcome;
    std::vector<std::string> warnings; ///< About the data, too.
    std::vector<ReportedLayer> layers;

    /// The few layers with the lowest SQNR, by their places, with their plots.
    std::vector<std::pair<std::size_t, LayerAnalysis>> worst;
    bool isCalibrated = false;

    /// Of the same recipe without its steps of recovery, if it has any and there is data.
    std::optional<Comparison> unrecovered;

    /// The most harmful quantizers by prediction, the worst first; empty without data.
    std::vector<QuantizerHarm> harm;
    std::optional<TensorScene> worstTensor; ///< The first of those, for the first sample.

    /// The model's graph, with its repeated blocks folded.
    std::shared_ptr<const Outline> outline;
    GraphLayout layout;
    GraphFormats formats;
};

/// Builds the export in memory, times it, and runs it where there is data.
[[nodiscard]] Report makeReport(const Workspace& workspace, const Recipe& recipe,
                                const Job& job = {});

} // namespace quantscope
