#pragma once

#include "engine/model/layer.h"
#include "engine/model/onnx_reader.h"

namespace quantscope {

/// Whether the name is that of a .safetensors file, or of the index of a sharded one.
[[nodiscard]] bool isCheckpointPath(const Path& path);

/// Returns 3 for a name such as model-00001-of-00003.safetensors, and 1 for a name of no shard.
[[nodiscard]] std::int64_t shardCountOf(const Path& path);

struct Checkpoint {
    /// Its graph only holds the weights: each matrix is read by a Gemm of its own name, and each
    /// filter by a Conv, so that their channels lie on axis 0, or on axis 1 for a Conv1D. The
    /// tensors map the files.
    LoadedFile file;
    std::vector<Skipped>
        unread; ///< The matrices of other types than float32, float16 and bfloat16.
};

[[nodiscard]] Checkpoint readCheckpoint(const Path& path);

} // namespace quantscope
