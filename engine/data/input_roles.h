#pragma once

#include "engine/model/graph.h"

namespace quantscope {

/// What an input of a model for text is for, by the names that exporters give them.
enum class InputRole {
    Other,
    Tokens,
    Mask,
    TokenTypes,
    Positions,
    Cache,       ///< The keys or values of earlier tokens.
    CacheSwitch, ///< Of a merged decoder: whether there are any.
};

[[nodiscard]] InputRole roleOf(const ValueInfo& input);

/// The first of the feed's inputs that has the role; null if none has.
[[nodiscard]] const Tensor* findInput(const std::vector<NamedTensor>& inputs, InputRole role);

[[nodiscard]] bool hasCache(const std::vector<ValueInfo>& inputs);

/// Whether `name` holds any of the lower-case `words`, in any letter case.
[[nodiscard]] bool mentions(std::string_view name, std::initializer_list<std::string_view> words);

} // namespace quantscope
