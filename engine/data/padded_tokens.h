#pragma once

#include "engine/data/sample_source.h"

namespace quantscope {

/// Whether the input has a value for each token of a text.
[[nodiscard]] bool isPerToken(const ValueInfo& input);

/// Pads the arrays of tokens with zeros, which their mask hides, to the lengths that `inputs` fix.
/// A longer one is refused when it is read.
[[nodiscard]] std::shared_ptr<const SampleSource> withTokensPadded(
    std::shared_ptr<const SampleSource> source, std::vector<ValueInfo> inputs);

} // namespace quantscope
