#include "engine/backends/devices.h"

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/backends/reference_backend.h"

namespace quantscope {
namespace {

constexpr const char* noCuda = "this build has no CUDA back end";

} // namespace

std::vector<DeviceInfo> listDevices()
{
    return {{"cpu", makeCpuBackend()->description(), {}},
            {"cuda", "CUDA", noCuda},
            {"reference", makeReferenceBackend()->description(), {}}};
}

std::shared_ptr<const Backend> backendFor(std::string_view device)
{
    if (device == "auto" || device == "cpu")
        return makeCpuBackend();
    if (device == "reference")
        return makeReferenceBackend();
    if (device == "cuda")
        throw badInput("The device 'cuda' cannot be used: ", noCuda, '.');
    throw badInput("Unknown device ", inQuotes(device),
                   ". The devices are auto, cpu, cuda and reference.");
}

} // namespace quantscope
