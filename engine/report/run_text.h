// Runs as the window lists, plots and compares them.
#pragma once

#include "engine/tune/tuning.h"
#include "engine/workspace/runs.h"

namespace quantscope {

/// Of a recipe that a search has tried.
[[nodiscard]] RecipeRun runOf(const Workspace& workspace, const MeasuredRecipe& point);

[[nodiscard]] FigureValues figuresOf(const std::vector<Goal>& goals);

/// Such as "31.2 dB" or "1.45×"; empty where the run lacks that figure.
[[nodiscard]] std::string describeFigure(const RecipeRun& run, Figure figure);

/// What its quality was measured on, such as "24 held-out samples".
[[nodiscard]] std::string describeSamples(const RecipeRun& run, const Workspace& workspace);

/// One way in which some runs differ.
struct RunDifference {
    std::string subject;
    std::vector<std::string> values; ///< One for each run.
};

/// The settings that differ, and then the layers that differ in another way than by those. Layers
/// that differ alike share a row.
[[nodiscard]] std::vector<RunDifference> differencesBetween(const std::vector<RecipeRun>& runs,
                                                            const Workspace& workspace);

} // namespace quantscope
