// What this build can do: its targets and its devices.

#include "engine/backends/devices.h"
#include "engine/report/result_parts.h"

#include <set>

namespace quantscope {
namespace {

std::string describe(const std::vector<Offer>& offers, bool orFloat)
{
    std::vector<std::string> lines;
    for (const Offer& offer : offers) {
        std::vector<std::string> formatNames;
        std::vector<std::string> layouts;
        formatNames.reserve(offer.formats.size());
        for (const Format format : offer.formats)
            formatNames.emplace_back(infoOf(format).name);
        for (const Granularity granularity : offer.granularities) {
            if (granularity != Granularity::Block)
                layouts.push_back(partsOf({.granularity = granularity}).granularity);
            else if (offer.blockSizes.empty())
                layouts.emplace_back("blocks");
        }
        for (const std::int64_t size : std::set(offer.blockSizes.begin(), offer.blockSizes.end()))
            layouts.push_back(
                partsOf({.granularity = Granularity::Block, .blockSize = size}).granularity);
        const char* symmetry = offer.symmetric == true ? "; sym" : "; asym";
        lines.push_back(concat(listOf(formatNames, formatNames.size()), "; ", listOf(layouts),
                               offer.symmetric ? symmetry : "", offer.dynamic ? "; dynamic" : ""));
    }
    if (orFloat)
        lines.emplace_back("none");
    std::string text;
    for (const std::string& line : lines)
        text += (text.empty() ? "" : "\n               ") + line;
    return text;
}

Json examplesAsJson(const Capability& row, Role role)
{
    Json list = Json::array();
    for (const Scheme& scheme : examplesOf(row, role))
        list.push_back({{"scheme", toString(scheme, role)},
                        {"emulated", needsEmulation(scheme, role, row.form)}});
    return list;
}

} // namespace

std::string renderCapabilities(Style style)
{
    Json rows = Json::array();
    std::string text;
    for (const Capability& row : capabilities()) {
        rows.push_back({{"target", nameOf(row.target)},
                        {"form", nameOf(row.form)},
                        {"operators", row.operators},
                        {"weights", examplesAsJson(row, Role::Weight)},
                        {"activations", examplesAsJson(row, Role::Activation)}});
        text += concat(text.empty() ? "" : "\n", "--target ", nameOf(row.target), " --form ",
                       nameOf(row.form), "\n  layers       ", listOf(row.operators),
                       "\n  weights      ", describe(row.weights, false), "\n  activations  ",
                       describe(row.activations, row.floatActivations), '\n');
    }
    return style == Style::Json ? dumped({{"capabilities", rows}}) : text;
}

std::string renderDevices(const Backend& inUse, const RuntimeInfo& runtime, Style style)
{
    TextTable table({"device", "description", "state"});
    Json list = Json::array();
    for (const DeviceInfo& device : listDevices()) {
        table.add(
            {device.name, device.description,
             device.isAvailable() ? "available" : "unavailable: " + device.unavailableBecause});
        list.push_back(
            {{"name", device.name},
             {"description", device.description},
             {"available", device.isAvailable()},
             {"reason", device.isAvailable() ? Json() : Json(device.unavailableBecause)}});
    }
    if (style == Style::Json) {
        Json json{{"devices", list}, {"in_use", inUse.description()}};
        putRuntime(json, runtime);
        return dumped(json);
    }
    return concat(table.text(), "\nIn use: ", inUse.description(), "\nModels are run by ",
                  runtime.description(), ".\n");
}

} // namespace quantscope
