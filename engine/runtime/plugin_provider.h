#pragma once

#include "engine/runtime/ort_api.h"

namespace quantscope {

/// Registers the plugin that `ort.info` names, and sets its first device and its name. Throws if it
/// is no plugin, does not suit this ONNX Runtime, or offers no device.
void registerPlugin(OrtLibrary& ort);

void appendPlugin(const OrtLibrary& ort, OrtSessionOptions* options);

/// See `LoadedModel::leftToCpu()`.
[[nodiscard]] std::optional<std::vector<NodeOnCpu>> nodesLeftToCpu(const OrtLibrary& ort,
                                                                   const OrtSession* session);

} // namespace quantscope
