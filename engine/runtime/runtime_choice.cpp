#include "engine/runtime/runtime_choice.h"

#include "engine/base/choice.h"
#include "engine/runtime/cuda_provider.h"
#include "engine/runtime/runtime_library.h"

#include <array>
#include <mutex>
#include <optional>

namespace quantscope {
namespace {

constexpr std::array<std::string_view, 2> providerNames{"cpu", "cuda"};

struct OpenRuntime {
    RuntimeLibrary library;
    Provider provider = Provider::Cpu;

    [[nodiscard]] static OpenRuntime of(const RuntimeChoice& choice)
    {
        OpenRuntime runtime{choice.library.empty() ? bundledLibrary() : openLibrary(choice.library),
                            choice.provider};
        if (choice.provider == Provider::Cuda)
            requireCudaProvider(runtime.library);
        return runtime;
    }

    [[nodiscard]] std::string description() const
    {
        return library.title() + (provider == Provider::Cpu ? " on the CPU" : " on the GPU (CUDA)");
    }
};

struct ProcessRuntime {
    std::mutex mutex;
    OpenRuntime runtime = OpenRuntime::of({});
    bool isSettled = false; ///< Once a session may exist.
};

ProcessRuntime& processRuntime()
{
    static ProcessRuntime instance;
    return instance;
}

OpenRuntime runtimeInUse()
{
    const std::scoped_lock lock(processRuntime().mutex);
    return processRuntime().runtime;
}

} // namespace

void useRuntime(const RuntimeChoice& choice)
{
    OpenRuntime chosen = OpenRuntime::of(choice);
    auto& [mutex, runtime, isSettled] = processRuntime();
    const std::scoped_lock lock(mutex);
    if (isSettled
        && (chosen.library.api != runtime.library.api || chosen.provider != runtime.provider))
        throw failure("Models have been run by ", runtime.description(),
                      " already. Start the program again to change that.");
    runtime = std::move(chosen);
}

std::string describeRuntime()
{
    return runtimeInUse().description();
}

std::string checkRuntime(const RuntimeChoice& choice)
{
    return OpenRuntime::of(choice).description();
}

Path runtimeLibraryPath()
{
    return libraryInUse().path;
}

bool usesBundledRuntime()
{
    return libraryInUse().path.empty();
}

Provider providerInUse()
{
    return runtimeInUse().provider;
}

std::string_view nameOf(Provider provider)
{
    return providerNames.at(static_cast<std::size_t>(provider));
}

Provider parseProvider(std::string_view name)
{
    return parseChoice<Provider>(name, providerNames, "provider");
}

RuntimeLibrary libraryInUse()
{
    return runtimeInUse().library;
}

const Ort::Env& environment()
{
    static const Ort::Env instance = [] {
        auto& [mutex, runtime, isSettled] = processRuntime();
        const std::scoped_lock lock(mutex);
        isSettled = true;
        Ort::InitApi(runtime.library.api);
        // Its log would repeat on standard error what the exceptions already say.
        return Ort::Env(ORT_LOGGING_LEVEL_FATAL, "quantscope");
    }();
    return instance;
}

} // namespace quantscope
