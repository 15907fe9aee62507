#pragma once

// The changes that controls and flags make to a recipe. Layers are given by their place in
// `layers`.
// Without data only dynamic activations are on offer, so those edits leave any others to the
// default.

#include "engine/plan/recipe.h"

namespace quantscope {

/// Gives the chosen layers `schemes`, with as few rules as describe them, in place of any that
/// named them by id.
[[nodiscard]] Recipe applyToLayers(Recipe recipe, const std::vector<Layer>& layers,
                                   const std::vector<std::size_t>& chosen,
                                   const LayerSchemes& schemes, bool hasData);

/// Gives one layer `scheme` for its weights or its activations, and keeps the other as it is.
[[nodiscard]] Recipe applyToRole(const Recipe& recipe, const std::vector<Layer>& layers,
                                 std::size_t layer, Role role, const Scheme& scheme, bool hasData);

/// Makes `schemes` the default and drops every rule's schemes, but keeps the rules' forms, and
/// keeps in float the layers that rules had left there.
[[nodiscard]] Recipe applyToAll(const Recipe& recipe, const std::vector<Layer>& layers,
                                const LayerSchemes& schemes, bool hasData);

/// Leaves the chosen layers in float, or brings them back with the schemes that they had before.
[[nodiscard]] Recipe setQuantized(Recipe recipe, const std::vector<Layer>& layers,
                                  const std::vector<std::size_t>& chosen, bool quantized,
                                  bool hasData);

/// Leaves in float every layer that one of `skip` matches and, unless `only` is empty, every layer
/// that none of `only` matches. Throws if a pattern matches nothing.
[[nodiscard]] Recipe restrictLayers(Recipe recipe, const std::vector<Layer>& layers,
                                    const std::vector<std::string>& only,
                                    const std::vector<std::string>& skip);

} // namespace quantscope
