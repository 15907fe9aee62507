#pragma once

#include "engine/base/input_file.h"

#include <string>
#include <vector>

namespace quantscope {

/// What is said in some recordings, by the tables of Hugging Face's `audiofolder` layout.
struct Transcripts {
    std::vector<std::string> texts; ///< One for each recording. It is empty if none is known.
    std::vector<std::string> remarks;
};

/// Says whether the file is a metadata.csv, metadata.tsv or metadata.jsonl.
[[nodiscard]] bool isTranscriptTable(const Path& path);

/// Each table names files from its own folder. `areAll` says whether `recordings` are all that lie
/// in and below those folders, so that any other row is a mistake. Throws if a table leaves doubt
/// about which words belong to which recording.
[[nodiscard]] Transcripts readTranscripts(const std::vector<Path>& tables,
                                          const std::vector<Path>& recordings, bool areAll);

} // namespace quantscope
