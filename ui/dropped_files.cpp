#include "ui/dropped_files.h"

namespace quantscope {

DroppedFiles sortDroppedFiles(const std::vector<Path>& paths)
{
    DroppedFiles files;
    for (const Path& path : paths) {
        const std::string ending = lowerCase(path.extension().string());
        std::error_code ignored;
        if (ending == ".npy" || ending == ".npz" || std::filesystem::is_directory(path, ignored))
            (files.data.calibration.empty() ? files.data.calibration : files.data.evaluation) =
                path;
        else if (ending == ".json")
            files.recipe = path;
        else if (files.model.empty() || ending == ".onnx")
            files.model = path;
    }
    return files;
}

} // namespace quantscope
