#pragma once

#include "engine/workspace/workspace.h"

namespace quantscope {

/// What a plan makes of one quantizer.
struct QuantizerState {
    QuantizerId id;
    Scheme scheme;              ///< It is `none` where the tensor stays float.
    std::optional<Noise> noise; ///< With it alone. It is unset where nothing is predicted.
    /// Of the whole harm, from 0 to 1. Layers that read the same input divide its share among them.
    double share = 0;
    /// For a result that is rounded as the input of this layer, under which its share counts.
    std::optional<std::size_t> reader;
};

/// All that is known of a recipe's export without building or running it.
struct Preview {
    Plan plan;
    std::uint64_t bytes = 0; ///< An estimate.
    std::optional<Prediction> prediction;
    std::vector<std::vector<QuantizerState>> quantizers; ///< For each layer, in its order.

    /// Null if a rewritten model no longer has that quantizer.
    [[nodiscard]] const QuantizerState* find(const QuantizerId& id) const;

    /// Whether float16, whose error is not predicted, is all that rounds.
    [[nodiscard]] bool isOnlyFloat16() const { return plan.floatTypes && plan.quantized.empty(); }

    /// The most harmful one; null where nothing is predicted, or nothing is rounded.
    [[nodiscard]] const QuantizerState* worst() const;
};

/// Returns the workspace after those of the recipe's steps of recovery that rewrite the graph, with
/// its sensitivity measured. Previews of other recipes with the same steps can start from it too.
[[nodiscard]] Workspace readyToPredict(const Workspace& workspace, Recipe recipe,
                                       const Job& job = {});

/// It takes no steps of recovery. Once each tensor has been rounded by its scheme, it takes
/// milliseconds.
[[nodiscard]] Preview previewOf(const Workspace& workspace, const Recipe& recipe, bool predicts,
                                const Job& job = {});

} // namespace quantscope
