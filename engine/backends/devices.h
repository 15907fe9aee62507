#pragma once

#include "engine/backends/offloading_backend.h"

namespace quantscope {

struct DeviceInfo {
    std::string name; ///< As `--device` spells it.
    std::string description;
    std::string unavailableBecause; ///< Empty where the device can be used.

    [[nodiscard]] bool isAvailable() const { return unavailableBecause.empty(); }
};

/// Every kind of device, with the reason for each that cannot be used here.
[[nodiscard]] std::vector<DeviceInfo> listDevices();

/// The back end for "auto" or a name from `listDevices()`. Throws with the reason if there is none.
/// `onNotice` hears of it if "auto" gives up the GPU.
[[nodiscard]] std::shared_ptr<const Backend> backendFor(std::string_view device,
                                                        NoticeHandler onNotice = {});

} // namespace quantscope
