#include "engine/base/versions.h"

#ifndef QUANTSCOPE_SINGLE_THREADED
#include <oneapi/tbb/version.h>
#endif

namespace quantscope {

std::vector<LibraryVersion> baseLibraries()
{
#ifdef QUANTSCOPE_SINGLE_THREADED
    return {};
#else
    return {{"oneTBB", TBB_runtime_version()}};
#endif
}

} // namespace quantscope
