#pragma once

#include "engine/metrics/comparison.h"
#include "engine/plan/recipe.h"

namespace quantscope {

/// A recipe whose exported graph has been run.
struct MeasuredRecipe {
    Recipe recipe;
    std::uint64_t bytes = 0;
    Comparison figures; ///< A search's are on samples that it has held out. Empty without data.
    std::string name;   ///< Such as "dynamic int8, rotated".
    std::optional<double> speed; ///< As a multiple of float's. Unset where it cannot be timed.
    bool roundsActivations = false;
    std::string oldestRuntime; ///< As in Outcome.
};

/// The choices of a recipe that a search must leave as they are. Its rules always stay, and so does
/// its target.
struct Pins {
    bool weights = false;
    bool activations = false;
    bool form = false;
    bool recovery = false;

    /// Whatever `recipe` has that a default recipe does not.
    [[nodiscard]] static Pins of(const Recipe& recipe)
    {
        return {recipe.weights != Recipe().weights, recipe.activations.has_value(),
                recipe.form != Recipe().form, recipe.recover.any()};
    }
};

} // namespace quantscope
