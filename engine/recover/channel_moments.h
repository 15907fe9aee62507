#pragma once

#include "engine/data/sample_source.h"
#include "engine/model/model.h"
#include "engine/runtime/runtime.h"

namespace quantscope {

/// Of each channel of a value, over all positions of all samples.
struct ChannelMoments {
    std::vector<double> means;
    std::vector<double> variances;
};

/// By the value's name.
using InputMoments = std::map<std::string, ChannelMoments>;

/// For the float32 inputs of the products with a weight, whose channels are their last axis. The
/// rows that calibration keeps are too few for this: most of a channel's energy may lie in a token
/// or two.
[[nodiscard]] InputMoments measureInputMoments(const Runtime& runtime, const Model& model,
                                               const SampleSource& source, const Job& job);

} // namespace quantscope
