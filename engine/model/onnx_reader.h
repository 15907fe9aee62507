#pragma once

#include "engine/base/input_file.h"
#include "engine/model/graph.h"

namespace quantscope {

struct LoadedFile {
    GraphFile content;
    FileStamp stamp;
    std::vector<FileStamp> dataFiles; ///< External data, which the tensors map and do not copy.
};

/// Reads an .onnx file and its external data, and inlines its local functions.
[[nodiscard]] LoadedFile readOnnx(const Path& path);

/// Reads a .pb file that holds one tensor of numbers.
[[nodiscard]] NamedTensor readTensorFile(const Path& path);

} // namespace quantscope
