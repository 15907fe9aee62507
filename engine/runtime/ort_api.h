#pragma once

// ONNX Runtime's headers. Its C++ classes call whichever library the user has chosen, which may be
// older than these headers: use no function that is newer than `oldestApi` without asking the
// library's `apiVersion`.

#include "engine/base/input_file.h"

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

namespace quantscope {

/// ONNX Runtime 1.N has version N of the C interface.
constexpr std::uint32_t oldestApi = 20;

/// It is never unloaded.
struct RuntimeLibrary {
    const OrtApi* api = nullptr;
    std::uint32_t apiVersion = 0;
    std::string version;
    Path path; ///< Empty for the bundled one.

    [[nodiscard]] std::string title() const { return "ONNX Runtime " + version; }
};

[[nodiscard]] RuntimeLibrary libraryInUse();

/// Call it before anything else of ONNX Runtime's. It settles which library is in use.
const Ort::Env& environment();

} // namespace quantscope
