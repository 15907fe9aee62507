#pragma once

#include "engine/metrics/figures.h"
#include "engine/plan/recipe.h"

namespace quantscope {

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
        return {recipe.weights != usualWeights(recipe.target), recipe.activations.has_value(),
                recipe.form != Recipe().form, recipe.recover.any()};
    }
};

/// Which to take of the recipes that meet the goals.
enum class Preference { Speed, Size };

struct SearchRequest {
    /// Without one of quality, the search aims at the verdict "good". But with a size alone and
    /// `Preference::Size`, it finds the most accurate model of that size.
    std::vector<Goal> goals;
    Preference preference = Preference::Speed;
    std::optional<double> budgetSeconds;
    Pins pins;
};

} // namespace quantscope
