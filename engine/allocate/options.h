#pragma once

#include "engine/allocate/approaches.h"

namespace quantscope {

/// What some schemes are expected to cost and to lose.
struct Cost {
    double bytes = 0;
    double time = 0; ///< In the unit of `TargetProfile::layerTime`.
    Noise noise;
};

/// Layers that share a weight, and so must share its scheme, with the ways to quantize them.
struct Unit {
    struct Option {
        std::vector<LayerSchemes> schemes; ///< For each of the layers.
        Cost cost;
    };

    std::vector<std::size_t> layers;
    std::vector<Option> options; ///< There is at least one.
};

/// Plans the model under each entry of the approach's menu, and gives each layer its part of the
/// cost. Noise takes most of the time, since the weights are rounded for it.
[[nodiscard]] std::vector<Unit> optionsFor(const Workspace& workspace, const Approach& approach,
                                           bool withNoise, const Job& job);

/// What no choice changes: the bytes of all but the layers' weights, and the other nodes' time.
[[nodiscard]] Cost fixedCostOf(const Workspace& workspace, const Job& job);

/// The time of a whole run of the plan's export.
[[nodiscard]] double timeOf(const Workspace& workspace, const Plan& plan, const Job& job);

} // namespace quantscope
