#pragma once

// From the smallest form of a model to the most accurate, one change of one layer at a time.

#include "engine/diagnose/measured_recipe.h"
#include "engine/diagnose/schedule.h"
#include "engine/diagnose/trials.h"

namespace quantscope {

/// One way to quantize a layer.
struct Option {
    LayerSchemes schemes;
    double cost = 0;  ///< In bytes, less an allowance for what quantized activations gain in speed.
    double noise = 0; ///< What it adds to the outputs, as a share of their power.
};

/// What a search lowers: `Comparison::loss`, or the task's own loss where it has one.
enum class Loss { OfOutputs, OfTask };

/// For each layer, the options that the destination can run, each part measured with no other
/// quantized. What is pinned keeps its scheme, as do a part that a rule of `recipe` sets and
/// activations that it leaves in float.
///
/// In a deep model only the largest and the most harmful layers are measured singly. The others are
/// measured in a few batches, whose layers share the noise equally.
[[nodiscard]] std::vector<std::vector<Option>> measureOptions(Trials& trials, const Recipe& recipe,
                                                              Pins pins, Loss loss,
                                                              Schedule& schedule);

/// Takes the noises to add up. Each step is then the one that removes the most noise for its cost.
class SearchPath {
public:
    /// Every layer needs an option.
    explicit SearchPath(const std::vector<std::vector<Option>>& options);

    /// It stops short of a model with nothing quantized.
    [[nodiscard]] std::size_t size() const { return m_steps.size() + 1; }
    [[nodiscard]] std::vector<LayerSchemes> at(std::size_t place) const;

    /// `base` with the commonest schemes at that place as its defaults, and a rule for each other
    /// layer.
    [[nodiscard]] Recipe recipeAt(std::size_t place, Recipe base,
                                  const std::vector<Layer>& layers) const;

private:
    struct Step {
        std::size_t layer;
        LayerSchemes schemes;
        double yield;
    };

    std::vector<LayerSchemes> m_start;
    std::vector<Step> m_steps;
};

} // namespace quantscope
