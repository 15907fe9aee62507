#include "engine/backends/versions.h"

#include "engine/base/text.h"

#include <hwy/base.h>

namespace quantscope {

std::vector<LibraryVersion> backendLibraries()
{
    std::vector<LibraryVersion> libraries;
    libraries.push_back({"Highway", concat(HWY_MAJOR, '.', HWY_MINOR, '.', HWY_PATCH)});
#ifdef QUANTSCOPE_CUDA_VERSION
    libraries.push_back({"CUDA Toolkit", QUANTSCOPE_CUDA_VERSION});
#endif
    return libraries;
}

} // namespace quantscope
