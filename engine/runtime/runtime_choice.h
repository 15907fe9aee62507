#pragma once

// Which ONNX Runtime runs the models, and where. Loading a library runs its code, so a choice comes
// from the user alone, and never from a project, a recipe or a model.

#include "engine/base/input_file.h"

#include <string>

namespace quantscope {

enum class Provider { Cpu, Cuda };

struct RuntimeChoice {
    /// A libonnxruntime, a folder that holds one, or a Python environment or its interpreter. Empty
    /// for the bundled one.
    Path library;
    Provider provider = Provider::Cpu;
};

/// For the whole process. Call it once, before any model is run. If it throws, the bundled library
/// stays in use, on the CPU.
void useRuntime(const RuntimeChoice& choice);

/// What is in use: "ONNX Runtime 1.26.0 on the CPU".
[[nodiscard]] std::string describeRuntime();

/// The same of `choice`, which is not put to use. Throws what `useRuntime()` would.
std::string checkRuntime(const RuntimeChoice& choice);

/// The file of the library that the user has chosen; empty for the bundled one.
[[nodiscard]] Path runtimeLibraryPath();

/// Whether the user has chosen no library.
[[nodiscard]] bool usesBundledRuntime();

[[nodiscard]] Provider providerInUse();
[[nodiscard]] std::string_view nameOf(Provider provider);
[[nodiscard]] Provider parseProvider(std::string_view name);

} // namespace quantscope
