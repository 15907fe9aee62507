#pragma once

#include "engine/base/error.h"

#include <algorithm>
#include <span>

namespace quantscope {

/// The enumerator that has the same place as `name` has among `names`, in any letter case.
template <typename Enum>
[[nodiscard]] Enum parseChoice(std::string_view name, std::span<const std::string_view> names,
                               std::string_view noun)
{
    const auto found = std::ranges::find(names, lowerCase(name));
    if (found == names.end())
        throw badInput("Unknown ", noun, ' ', inQuotes(name), ". The choices are ",
                       listOf({names.begin(), names.end() - 1}), " and ", names.back(), '.');
    return static_cast<Enum>(found - names.begin());
}

} // namespace quantscope
