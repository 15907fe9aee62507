#include "engine/runtime/runtime.h"

#include "engine/base/choice.h"

#include <array>

namespace quantscope {

namespace {

constexpr std::array<std::string_view, 2> providerNames{"cpu", "cuda"};

} // namespace

std::string_view nameOf(Provider provider)
{
    return providerNames.at(static_cast<std::size_t>(provider));
}

Provider parseProvider(std::string_view name)
{
    return parseChoice<Provider>(name, providerNames, "provider");
}

std::string RuntimeInfo::description() const
{
    return title() + (provider == Provider::Cpu ? " on the CPU" : " on the GPU (CUDA)");
}

std::string_view nameOf(Execution execution)
{
    return std::array{"deployed", "exact", "emulated"}.at(static_cast<std::size_t>(execution));
}

std::string_view describe(Execution execution)
{
    return std::array{"as deployed", "exactly, with nothing fused",
                      "as emulated in float operators"}
        .at(static_cast<std::size_t>(execution));
}

} // namespace quantscope
