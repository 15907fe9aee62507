#pragma once

#include "engine/base/input_file.h"
#include "engine/base/job.h"

#include <initializer_list>
#include <vector>

namespace quantscope {

/// What lies directly in `folder` and is not hidden, in natural order: 2 before 10.
[[nodiscard]] std::vector<Path> entriesOf(const Path& folder);

/// Returns up to `limit` wanted files in and below `folder`, folder by folder, in natural order.
[[nodiscard]] std::vector<Path> filesUnder(const Path& folder, bool (*isWanted)(const Path&),
                                           std::size_t limit, const Job& job);

/// In any letter case; `extensions` are lower-case, with their dots.
[[nodiscard]] bool hasExtension(const Path& path,
                                std::initializer_list<std::string_view> extensions);

[[nodiscard]] bool isFolder(const Path& path);

/// Also of formats that cannot be read, so that such pictures are counted and not overlooked.
[[nodiscard]] bool isNamedAsPicture(const Path& path);

/// The same for recordings.
[[nodiscard]] bool isNamedAsRecording(const Path& path);

/// Data is read anew for each pass, so a file that was replaced is as bad as one that was
/// rewritten.
struct DataFileStamp {
    FileStamp stamp;

    void requireUnchanged() const;
};

} // namespace quantscope
