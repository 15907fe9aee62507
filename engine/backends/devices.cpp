#include "engine/backends/devices.h"

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/backends/cuda/cuda_backend.h"
#include "engine/backends/reference_backend.h"

namespace quantscope {

std::vector<DeviceInfo> listDevices()
{
    const std::optional<std::string> obstacle = whyNoCuda();
    return {{"cpu", makeCpuBackend()->description(), {}},
            {"cuda", obstacle ? "CUDA" : makeCudaBackend()->description(), obstacle.value_or("")},
            {"reference", makeReferenceBackend()->description(), {}}};
}

std::shared_ptr<const Backend> backendFor(std::string_view device, NoticeHandler onNotice)
{
    using Policy = OffloadingBackend::Policy;
    if (device == "cpu" || (device == "auto" && whyNoCuda()))
        return makeCpuBackend();
    if (device == "reference")
        return makeReferenceBackend();
    if (device != "auto" && device != "cuda")
        throw badInput("Unknown device ", inQuotes(device),
                       ". The devices are auto, cpu, cuda and reference.");
    return std::make_shared<OffloadingBackend>(
        makeCpuBackend(), makeCudaBackend(), device == "auto" ? Policy::WherePays : Policy::Always,
        std::move(onNotice));
}

} // namespace quantscope
