// The names do not tell, because GPT-Neo, GPTBigCode and nanoGPT give the same ones to Linear
// layers. Nor does config.json, which may be missing or describe a larger model around the decoder.
// The shapes do, and one matrix that is not square settles it for its whole stack of blocks.
#include "engine/model/conv1d_weights.h"

#include "engine/base/text.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Returns "c_attn" for "h.0.attn.c_attn.weight", and nothing unless a Conv1D may have that name.
std::string_view conv1dRoleOf(const std::string& name, const Shape& shape)
{
    for (const std::string_view role : {"c_attn", "q_attn", "c_fc", "c_proj"}) {
        if (shape.size() == 2 && ('.' + name).ends_with('.' + std::string(role) + ".weight"))
            return role;
    }
    return {};
}

/// Returns the part of the name before the block's number, such as "decoder.transformer.h.".
std::string blockStackOf(const std::string& name)
{
    std::string stack;
    for (const std::string_view part : split(name, '.')) {
        if (parseInteger(part))
            return stack;
        stack.append(part).push_back('.');
    }
    return {};
}

} // namespace

std::set<std::string> conv1dWeightsAmong(const std::map<std::string, Shape>& shapes)
{
    std::set<std::string> stacks;
    for (const auto& [name, shape] : shapes) {
        const std::string_view role = conv1dRoleOf(name, shape);
        if (role.empty() || shape[0] == shape[1])
            continue;
        // A bias has a value for each output, and c_attn has three outputs for each input.
        const auto bias = shapes.find(name.substr(0, name.rfind('.')) + ".bias");
        if (bias != shapes.end() ? bias->second == Shape{shape[1]}
                                 : role == "c_attn" && shape[1] / 3 == shape[0])
            stacks.insert(blockStackOf(name));
    }
    std::set<std::string> names;
    for (const auto& [name, shape] : shapes) {
        if (!conv1dRoleOf(name, shape).empty() && stacks.contains(blockStackOf(name)))
            names.insert(name);
    }
    return names;
}

} // namespace quantscope
