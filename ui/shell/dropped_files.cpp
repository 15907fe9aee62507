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
        const bool isModel = hasExtension(path, {".onnx", ".gguf", projectExtension})
            || isCheckpointPath(path) || isModelFolder(path);
        const bool isData = hasExtension(path, {".npy", ".npz"}) || isTextFile(path)
            || isNamedAsRecording(path) || isFolder(path);
        if (isModel || (files.model.empty() && !isData && !hasExtension(path, {".json"})))
            files.model = path;
        else if (path.filename() == "tokenizer.json")
            files.data.text.tokenizer = path;
        else if (isData)
            (files.data.calibration.empty() ? files.data.calibration : files.data.evaluation) =
                path;
        else if (hasExtension(path, {".json"}))
            files.recipe = path;
    }
    return files;
}

} // namespace quantscope
