#pragma once

#include "engine/diagnose/layer_roles.h"
#include "engine/diagnose/measured_recipe.h"
#include "engine/workspace/workspace.h"

namespace quantscope {

/// A recipe that is worth trying on a whole model.
struct Strategy {
    std::string name;
    Recipe recipe;
};

/// A step from one strategy to another that may be more accurate.
struct Change {
    enum class Cost {
        Nothing, ///< The export runs as before, so it is not timed again.
        Little,
        Much,     ///< In speed. It is for a strategy that misses its goal.
        Headroom, ///< A little accuracy, for safety on other data.
    };

    std::string name; ///< To follow the strategy's own.
    Cost cost;
    std::function<void(Recipe&)> edit;
};

/// The whole-model experiments that searches and diagnoses start with. They follow from what the
/// target offers and from the roles of the model's layers. Each keeps the rules of the recipe that
/// it starts from, and what is pinned.
class Strategies {
public:
    Strategies(Workspace workspace, Recipe start, Pins pins);

    /// The ways of running the model. The first is the one that is safe without any data, as far as
    /// the pins allow. `wantsSmall` adds 4-bit blocks, which a decoder gets anyway.
    [[nodiscard]] std::vector<Strategy> forms(bool wantsSmall, const Job& job) const;

    /// In the order in which to try them. None of them fits codes.
    [[nodiscard]] std::vector<Change> changesTo(const Recipe& recipe) const;

    /// Ever smaller blocks, for weights that are used in float.
    [[nodiscard]] std::vector<Change> finerWeights(const Recipe& recipe) const;

    /// GPTQ, which takes as long as all the others together. Nothing where it is ruled out.
    [[nodiscard]] std::optional<Change> fitting(const Recipe& recipe) const;

    /// Takes layers out of harm's way: 4-bit blocks get 8 bits, and any others float activations.
    [[nodiscard]] std::optional<Change> sparing(const Recipe& recipe, std::string name,
                                                const std::vector<std::size_t>& layers) const;

    /// Nothing if the change has no effect, or the target cannot run the result.
    [[nodiscard]] std::optional<Strategy> changed(const Strategy& strategy,
                                                  const Change& change) const;

private:
    [[nodiscard]] const Model& model() const { return m_workspace.model(); }
    [[nodiscard]] bool offers(Form form) const { return !whyNoForm(m_start.target, form); }
    [[nodiscard]] bool canRun(const Recipe& recipe) const;
    [[nodiscard]] std::optional<Recipe> recipeWith(Form form, const char* weights,
                                                   const std::optional<Scheme>& activations) const;
    [[nodiscard]] std::optional<Recipe> dynamicRecipe(const Job& job) const;
    /// Nothing unless many weights are stored against saturation, which gives them a slower kernel.
    [[nodiscard]] std::optional<Strategy> withSevenBits(const Recipe& recipe, const Job& job) const;
    void addStaticChanges(const Recipe& recipe, std::vector<Change>& changes) const;

    Workspace m_workspace;
    Recipe m_start;
    Pins m_pins;
};

/// A few words for the recipe's defaults, such as "static int8". `format` stands in for the
/// weights'.
[[nodiscard]] std::string nameOfDefaults(const Recipe& recipe, std::string_view format = {});

/// About how many runs of an export it takes as long to try the recipe.
[[nodiscard]] double runsToTry(const Recipe& recipe);

/// Exports the strategy in memory, and has `judge` run it. A `speed` that is known is taken over,
/// and not measured again.
[[nodiscard]] MeasuredRecipe tryStrategy(const Workspace& workspace, const Strategy& strategy,
                                         const Evaluator& judge, std::optional<double> speed,
                                         const Job& job);

/// Runs `trial`, and passes over it if the model or the runtime does not take what it tries.
void unlessRefused(const std::function<void()>& trial);

} // namespace quantscope
