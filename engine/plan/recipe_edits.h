#pragma once

// The changes that controls and flags make to a recipe. Layers are given by their place in
// `layers`.
// Without data only dynamic activations are on offer, so those edits leave any others to the
// default.

#include "engine/plan/quantizers.h"

namespace quantscope {

/// Returns `destination` if it takes the schemes. Otherwise it has the first form of its target
/// that does, if there is one, and is as plain as can be.
[[nodiscard]] Destination inFormFor(Destination destination, const LayerSchemes& schemes);

/// Gives the chosen layers `schemes`, with as few rules as describe them, in place of any that
/// named them by id. They get another form if theirs does not take the schemes.
[[nodiscard]] Recipe applyToLayers(Recipe recipe, const std::vector<Layer>& layers,
                                   const std::vector<std::size_t>& chosen,
                                   const LayerSchemes& schemes, bool hasData);

/// Gives one layer `scheme` for its weights or its activations, and keeps the other as it is.
[[nodiscard]] Recipe applyToRole(const Recipe& recipe, const std::vector<Layer>& layers,
                                 std::size_t layer, Role role, const Scheme& scheme, bool hasData);

/// Gives one quantizer `scheme`. Every layer that reads the same input gets it, and so does a
/// layer's other weight.
[[nodiscard]] Recipe applyToQuantizer(Recipe recipe, const Model& model, const QuantizerId& id,
                                      const Scheme& scheme, bool hasData);

/// Leaves one quantizer's tensor in float, or gives it the recipe's usual scheme.
[[nodiscard]] Recipe setQuantized(const Recipe& recipe, const Model& model, const QuantizerId& id,
                                  bool quantized, bool hasData);

/// Makes `schemes` the default and drops every rule's schemes, but keeps the forms that take them,
/// and keeps in float the layers that rules had left there.
[[nodiscard]] Recipe applyToAll(const Recipe& recipe, const std::vector<Layer>& layers,
                                const LayerSchemes& schemes, bool hasData);

/// Leaves the chosen layers in float, or brings them back with the schemes that they had before.
[[nodiscard]] Recipe setQuantized(Recipe recipe, const std::vector<Layer>& layers,
                                  const std::vector<std::size_t>& chosen, bool quantized,
                                  bool hasData);

/// Adds a rule that keeps the node in float32, or else takes back whatever rule does.
[[nodiscard]] Recipe keptInFloat32(Recipe recipe, const NodeType& node, bool keeps);

/// Leaves in float every layer that one of `skip` matches and, unless `only` is empty, every layer
/// that none of `only` matches. Throws if a pattern matches nothing.
[[nodiscard]] Recipe restrictLayers(Recipe recipe, const std::vector<Layer>& layers,
                                    const std::vector<std::string>& only,
                                    const std::vector<std::string>& skip);

} // namespace quantscope
