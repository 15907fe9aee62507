#pragma once

#include <string>
#include <vector>

namespace quantscope {

struct LibraryVersion {
    std::string name;
    std::string version;
};

/// A library's headers stay in one folder, so each such folder reports its own libraries: the
/// version that is loaded where the library can tell, and otherwise the one compiled against.
[[nodiscard]] std::vector<LibraryVersion> baseLibraries();

} // namespace quantscope
