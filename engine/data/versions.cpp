#include "engine/data/versions.h"

#include <zip.h>

namespace quantscope {

std::vector<LibraryVersion> dataLibraries()
{
    return {{"libzip", zip_libzip_version()}};
}

} // namespace quantscope
