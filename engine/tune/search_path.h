#pragma once

// From the smallest form of a model to the most accurate, one change of one layer at a time.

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
/// quantized. A part that a rule of `recipe` sets keeps its scheme, as do activations that the
/// recipe leaves in float.
[[nodiscard]] std::vector<std::vector<Option>> measureOptions(Trials& trials, const Recipe& recipe,
                                                              const Job& job,
                                                              Loss loss = Loss::OfOutputs);

/// Takes the noises to add up. Each step is then the one that removes the most noise for its cost.
class SearchPath {
public:
    /// Every layer needs an option.
    explicit SearchPath(const std::vector<std::vector<Option>>& options);

    /// It stops short of a model with nothing quantized.
    [[nodiscard]] std::size_t size() const { return m_steps.size() + 1; }
    [[nodiscard]] std::vector<LayerSchemes> at(std::size_t place) const;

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
