#include "engine/backends/devices.h"

#include "app/cli/reporting.h"
#include "app/cli/table.h"

namespace quantscope::cli {

ExitCode runDevices(const Context& context)
{
    Table table({"device", "description", "state"});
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
    const std::string chosen = context.backend->description();
    if (context.console.wantsJson())
        printJson(context.console, {{"devices", list}, {"in_use", chosen}});
    else
        context.console.print(concat(table.text(), "\nIn use: ", chosen, '\n'));
    return ExitCode::Done;
}

} // namespace quantscope::cli
