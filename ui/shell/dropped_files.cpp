#include "ui/shell/dropped_files.h"

#include "engine/data/folder_listing.h"

namespace quantscope {

DroppedFiles sortDroppedFiles(const std::vector<Path>& paths)
{
    DroppedFiles files;
    for (const Path& path : paths) {
        if (hasExtension(path, {".npy", ".npz"}) || isFolder(path))
            (files.data.calibration.empty() ? files.data.calibration : files.data.evaluation) =
                path;
        else if (hasExtension(path, {".json"}))
            files.recipe = path;
        else if (files.model.empty() || hasExtension(path, {".onnx", projectExtension}))
            files.model = path;
    }
    return files;
}

} // namespace quantscope
