#pragma once

#include "engine/model/layer.h"

namespace quantscope {

/// Sets `Layer::feeds` for the layers that make the input of a Sin, Cos or Log: rotary angles, time
/// steps, and the Fourier basis and filter bank of a spectrum. A large angle or a faint band is
/// lost at any precision that suits the rest. Those that are the network itself are not marked.
void markFeedingLayers(const Graph& graph, std::vector<Layer>& layers);

} // namespace quantscope
