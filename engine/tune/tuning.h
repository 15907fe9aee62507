#pragma once

#include "engine/allocate/approaches.h"

namespace quantscope {

/// "speed" or "size".
[[nodiscard]] Preference parsePreference(std::string_view name);

struct Tuning {
    std::uint64_t floatBytes = 0;
    std::vector<MeasuredRecipe> points; ///< From the smallest to the largest.

    /// Among the points: the best so far, or if the goals are not reached, the nearest.
    std::optional<std::size_t> answer;
    Comparison check; ///< Of the answer, on all held-out samples. It has none if there was no data.
    bool reached = false;

    std::string explanation;            ///< Sentences on what was chosen, and why.
    std::vector<std::string> decisions; ///< A sentence for each run and each form that had none.
    std::vector<std::string> cautions;  ///< Sentences on how far the figures can be trusted.
    bool isCutShort = false;            ///< By the budget, or by being cancelled.
};

/// Searches for the recipe that best meets the request; docs/tuning.md says how. The target of
/// `recipe`, its rules and what is pinned are kept. `onUpdate` gets the points as they come.
///
/// It fits to the calibration data and judges by the evaluation data. Where those are the same, it
/// holds a third back. With too little data for that, it makes the choice that is safe without any.
/// Once it is cancelled, it returns the best that it has. Throws if a goal cannot be judged, or
/// if the budget is too short to measure even one recipe.
[[nodiscard]] Tuning findRecipe(const Workspace& workspace, const Recipe& recipe,
                                const SearchRequest& request, const Job& job = {},
                                const std::function<void(const Tuning&)>& onUpdate = {});

/// Writes the answer of `search`. The export's own figures then decide whether the goals count as
/// reached, since a search that was cut short has measured fewer samples. If `job` has been
/// cancelled already, the answer is still written, but is not run again.
[[nodiscard]] Outcome exportAnswer(const Workspace& workspace, Tuning& search,
                                   const SearchRequest& request, ExportOptions options,
                                   const Job& job = {});

/// The request for the smallest model that meets the goals. Whatever form, activations and steps of
/// recovery the recipe has chosen are pinned, and its weights are one more candidate.
[[nodiscard]] SearchRequest tuningRequest(const Recipe& recipe, std::vector<Goal> goals);

/// `findRecipe()` for that request. Throws without data, and when it is cancelled.
[[nodiscard]] Tuning tune(const Workspace& workspace, const Recipe& recipe, const Goal& goal,
                          const Job& job = {},
                          const std::function<void(const Tuning&)>& onUpdate = {});

} // namespace quantscope
