#include "engine/data/images/versions.h"

#include <QtGlobal>

namespace quantscope {

std::vector<LibraryVersion> imageLibraries()
{
    return {{"Qt", qVersion()}};
}

} // namespace quantscope
