#include "ui/shell/dropped_files.h"

#include "engine/data/folder_listing.h"
#include "engine/data/model_folder.h"
#include "engine/data/text/text_records.h"
#include "engine/model/checkpoint.h"

namespace quantscope {

DroppedFiles sortDroppedFiles(const std::vector<Path>& paths)
{
    DroppedFiles files;
    for (const Path& path : paths) {
        if (isCheckpointPath(path) || isModelFolder(path))
            files.model = path;
        else if (path.filename() == "tokenizer.json")
            files.data.text.tokenizer = path;
        else if (hasExtension(path, {".npy", ".npz"}) || isTextFile(path) || isFolder(path))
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
