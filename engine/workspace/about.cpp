#include "engine/workspace/about.h"

#include "engine/backends/devices.h"
#include "engine/backends/versions.h"
#include "engine/data/audio/versions.h"
#include "engine/data/images/versions.h"
#include "engine/data/text/versions.h"
#include "engine/data/versions.h"
#include "engine/model/versions.h"
#include "engine/recover/versions.h"
#include "engine/runtime/runtime.h"

#include <nlohmann/json_fwd.hpp>

#include <algorithm>
#include <iomanip>

namespace quantscope {
namespace {

std::string row(std::string_view name, std::string_view value)
{
    return concat("\n  ", std::left, std::setw(15), name, ' ', value);
}

} // namespace

std::string productVersion()
{
    return QUANTSCOPE_VERSION;
}

std::vector<LibraryVersion> engineLibraries()
{
    const RuntimeInfo bundled = openRuntime()->info();
    std::vector<LibraryVersion> all{{bundled.name, bundled.version}};
    for (const auto& some :
         {modelLibraries(), backendLibraries(), baseLibraries(), dataLibraries(), textLibraries(),
          imageLibraries(), audioLibraries(), recoveryLibraries()})
        std::ranges::copy(some, std::back_inserter(all));
    all.push_back({"nlohmann/json",
                   concat(NLOHMANN_JSON_VERSION_MAJOR, '.', NLOHMANN_JSON_VERSION_MINOR, '.',
                          NLOHMANN_JSON_VERSION_PATCH)});
    return all;
}

std::string versionReport(const std::vector<LibraryVersion>& programLibraries)
{
    std::string text = concat("QuantScope ", productVersion(), "\n\nLibraries:");
    for (const auto& libraries : {engineLibraries(), programLibraries}) {
        for (const LibraryVersion& library : libraries)
            text += row(library.name, library.version);
    }
    text += "\n\nDevices:";
    for (const DeviceInfo& device : listDevices())
        text += row(device.name,
                    device.isAvailable() ? device.description
                                         : "unavailable: " + device.unavailableBecause);
    return text;
}

} // namespace quantscope
