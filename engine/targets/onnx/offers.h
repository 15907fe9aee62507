#pragma once

// What the ONNX standard's operators can express. Other targets start from these rows.

#include "engine/plan/capabilities.h"

namespace quantscope {

/// The form Qdq for integers and both float8 formats, and for those of `more` as well.
[[nodiscard]] Capability qdqCapability(Target target, const std::vector<Format>& more = {});

/// The form QOperator: a row for unsigned activations, and one for signed ones.
[[nodiscard]] std::vector<Capability> qOperatorCapabilities(Target target);

/// The form Storage, for the weights that `qdq` takes.
[[nodiscard]] Capability storageCapability(Capability qdq);

/// The scheme `dynamic`: what DynamicQuantizeLinear does.
[[nodiscard]] Offer dynamicBytesOffer();

} // namespace quantscope
