#include "engine/data/audio/versions.h"

#include <sndfile.h>
#include <soxr.h>

namespace quantscope {

std::vector<LibraryVersion> audioLibraries()
{
    std::vector<LibraryVersion> libraries;
    // Each spells its version as in "libsoxr-0.1.3".
    for (const std::string text : {sf_version_string(), soxr_version()}) {
        const std::size_t dash = text.find('-');
        libraries.push_back({.name = text.substr(0, dash), .version = text.substr(dash + 1)});
    }
    return libraries;
}

} // namespace quantscope
