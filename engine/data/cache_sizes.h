#pragma once

#include "engine/model/model.h"

namespace quantscope {

/// Says whether the inputs are those of a model that takes tokens and a cache of earlier ones.
[[nodiscard]] bool isDecoder(const std::vector<ValueInfo>& inputs);

/// Returns `inputs`, which are the model's or some of them. Where a decoder's cache leaves the
/// number or the size of its heads open, that comes from the graph, from genai_config.json or from
/// config.json. It stays open if none of them says.
[[nodiscard]] std::vector<ValueInfo> withCacheSizes(std::vector<ValueInfo> inputs,
                                                    const Model& model);

/// Throws if a decoder's cache leaves the number or the size of its heads open.
void requireCacheSizes(const std::vector<ValueInfo>& inputs);

} // namespace quantscope
