#pragma once

// ONNX Runtime's C interface. Its C++ classes are not used, since they call one library for the
// whole process. A library may be older than the header: use no function that is newer than
// `oldestApi` without asking its `apiVersion`.

#include "engine/runtime/runtime.h"

#include <onnxruntime_c_api.h>

#include <stdexcept>

namespace quantscope {

/// ONNX Runtime 1.N has version N of the C interface.
constexpr std::uint32_t oldestApi = 20;

/// A failure in ONNX Runtime's own words, which `plainMessage()` translates.
struct OrtFault : std::runtime_error {
    using std::runtime_error::runtime_error;
};

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

/// One libonnxruntime, with the provider that it is to use. It is never unloaded.
struct OrtLibrary {
    const OrtApi* api = nullptr;
    std::uint32_t apiVersion = 0;
    RuntimeInfo info;
    const OrtEpDevice* pluginDevice = nullptr; ///< If set, sessions run on it.

    /// Calls a function that returns a status, and throws an OrtFault if it fails.
    template <typename Function, typename... Arguments>
    void call(Function OrtApi::* function, Arguments... arguments) const
    {
        if (const Owned<OrtStatus> status((api->*function)(arguments...), api->ReleaseStatus);
            status)
            throw OrtFault(api->GetErrorMessage(status.get()));
    }

    /// Calls a function whose last argument receives the result.
    template <typename Result, typename Function, typename... Arguments>
    [[nodiscard]] Result get(Function OrtApi::* function, Arguments... arguments) const
    {
        Result result{};
        call(function, arguments..., &result);
        return result;
    }

    /// The same, for a result that must be given back to `release`.
    template <typename Object, typename Function, typename... Arguments>
    [[nodiscard]] Owned<Object> make(void (*OrtApi::*release)(Object*), Function OrtApi::* function,
                                     Arguments... arguments) const
    {
        return {get<Object*>(function, arguments...), api->*release};
    }

    /// Returns the text that a function allocates for its result.
    template <typename Function, typename... Arguments>
    [[nodiscard]] std::string text(Function OrtApi::* function, Arguments... arguments) const
    {
        char* allocated = get<char*>(function, arguments..., allocator());
        std::string result = allocated;
        call(&OrtApi::AllocatorFree, allocator(), allocated);
        return result;
    }

    [[nodiscard]] OrtAllocator* allocator() const
    {
        return get<OrtAllocator*>(&OrtApi::GetAllocatorWithDefaultOptions);
    }

    /// Returns the library's one environment. It is never released, which would unload a provider.
    [[nodiscard]] const OrtEnv* environment() const;
};

} // namespace quantscope
