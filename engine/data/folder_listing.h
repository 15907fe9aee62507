#pragma once

#include "engine/base/input_file.h"

#include <initializer_list>
#include <vector>

namespace quantscope {

/// What lies directly in `folder` and is not hidden, in natural order: 2 before 10.
[[nodiscard]] std::vector<Path> entriesOf(const Path& folder);

/// In any letter case; `extensions` are lower-case, with their dots.
[[nodiscard]] bool hasExtension(const Path& path,
                                std::initializer_list<std::string_view> extensions);

[[nodiscard]] bool isFolder(const Path& path);

/// Also of formats that cannot be read, so that such pictures are counted and not overlooked.
[[nodiscard]] bool isNamedAsPicture(const Path& path);

/// Data is read anew for each pass, so a file that was replaced is as bad as one that was
/// rewritten.
struct DataFileStamp {
    FileStamp stamp;

    void requireUnchanged() const;
};

} // namespace quantscope
