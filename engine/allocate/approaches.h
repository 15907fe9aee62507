#pragma once

#include "engine/allocate/measured_recipe.h"
#include "engine/allocate/request.h"

namespace quantscope {

/// One way of running a model, within which each layer's schemes are still to be chosen.
struct Approach {
    Recipe base;                    ///< With the form, the steps of recovery and the user's rules.
    std::vector<LayerSchemes> menu; ///< What a layer may get. One without a form has the base's.
    Pins pins;                      ///< What each layer keeps as the base has it.
};

/// How far the approaches may go.
enum class Reach {
    /// For an answer that no run confirms: at least 8 bits, and the graph is not rewritten.
    Safe,
    Whole,
};

/// The ways that suit the model's layers and the target, as far as the pins allow. Each keeps the
/// rules of `start`. The first has the base that is safe without any data.
[[nodiscard]] std::vector<Approach> approachesFor(const Workspace& workspace, const Recipe& start,
                                                  const SearchRequest& request, Reach reach);

/// The rewrites of the graph that may help the recipe's activations.
[[nodiscard]] std::vector<RecoverySteps> rewritesFor(const Model& model, const Recipe& recipe);

/// A few words, such as "static int8" or "stored int4/int8 weights, chosen by layer".
[[nodiscard]] std::string nameOf(const Recipe& recipe, const std::vector<Layer>& layers);

/// How many layers get each pair of schemes, the commonest first.
[[nodiscard]] std::vector<std::pair<LayerSchemes, std::size_t>> countSchemes(
    const Recipe& recipe, const std::vector<Layer>& layers);

} // namespace quantscope
