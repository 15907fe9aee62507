#include "engine/data/input_roles.h"

#include "engine/base/text.h"

#include <algorithm>

namespace quantscope {

bool mentions(std::string_view name, std::initializer_list<std::string_view> words)
{
    const std::string lower = lowerCase(name);
    return std::ranges::any_of(
        words, [&lower](std::string_view word) { return lower.find(word) != std::string::npos; });
}

InputRole roleOf(const ValueInfo& input)
{
    const std::size_t rank = input.shape ? input.shape->size() : 2;
    if (mentions(input.name, {"mask"}))
        return InputRole::Mask;
    if (mentions(input.name, {"past", "cache"}) && !mentions(input.name, {"position"})) {
        if (input.dtype == DType::Bool)
            return InputRole::CacheSwitch;
        return isFloating(input.dtype) && rank >= 3 ? InputRole::Cache : InputRole::Other;
    }
    if (input.dtype != DType::Int64 && input.dtype != DType::Int32)
        return InputRole::Other;
    if (mentions(input.name, {"type", "segment"}))
        return InputRole::TokenTypes;
    if (mentions(input.name, {"position"}))
        return InputRole::Positions;
    return rank == 2 && mentions(input.name, {"ids", "idx", "token", "input", "text"})
        ? InputRole::Tokens
        : InputRole::Other;
}

const Tensor* findInput(const std::vector<NamedTensor>& inputs, InputRole role)
{
    const auto found = std::ranges::find(inputs, role, [](const NamedTensor& input) {
        return roleOf({input.name, input.tensor.dtype(), input.tensor.shape()});
    });
    return found != inputs.end() ? &found->tensor : nullptr;
}

bool hasCache(const std::vector<ValueInfo>& inputs)
{
    return std::ranges::count(inputs, InputRole::Cache, roleOf) > 0;
}

} // namespace quantscope
