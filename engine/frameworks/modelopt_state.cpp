#include "engine/frameworks/modelopt.h"

#include <nlohmann/json.hpp>

namespace quantscope::modelopt {
namespace {

using Json = nlohmann::ordered_json;

constexpr int currentVersion = 1;

/// Calls `visit(key, member)` for all but the constant amax, which may be missing.
template <typename State, typename Visitor>
void forEachField(State& state, const Visitor& visit)
{
    visit("bits", state.config.bits);
    visit("fp8", state.config.isFp8);
    visit("unsigned", state.config.isUnsigned);
    visit("narrow_range", state.config.narrowRange);
    visit("axes", state.config.axes);
    visit("block_size", state.config.blockSize);
    visit("block_axis", state.config.blockAxis);
    visit("pass_through_backward", state.config.passThroughBackward);
    visit("backend", state.config.backend);
    visit("amax", state.amax);
    visit("pre_quant_scale", state.preQuantScale);
    visit("pre_quant_shape", state.preQuantShape);
    visit("enabled", state.isEnabled);
    visit("quantizes", state.quantizes);
    visit("calibrates", state.calibrates);
}

} // namespace

std::string toJson(const QuantizerState& state)
{
    Json json{{"version", currentVersion}};
    forEachField(state, [&json](const char* key, const auto& member) { json[key] = member; });
    if (state.config.constantAmax)
        json["constant_amax"] = *state.config.constantAmax;
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

QuantizerState parseState(std::string_view text)
{
    try {
        const Json json = Json::parse(text);
        if (const int version = json.at("version").get<int>(); version > currentVersion)
            throw badInput("The quantizer's state is of version ", version,
                           ", and this QuantScope reads up to version ", currentVersion, '.');
        QuantizerState state;
        forEachField(state,
                     [&json](const char* key, auto& member) { json.at(key).get_to(member); });
        if (json.contains("constant_amax"))
            state.config.constantAmax = json["constant_amax"].get<float>();
        return state;
    } catch (const Json::exception& error) {
        throw badInput("This is not a quantizer's state: ", complaintOf(error), '.');
    }
}

} // namespace quantscope::modelopt
