#include "engine/recover/versions.h"

#include "engine/base/text.h"

#include <Eigen/Core>

namespace quantscope {

std::vector<LibraryVersion> recoveryLibraries()
{
    return {
        {"Eigen", concat(EIGEN_WORLD_VERSION, '.', EIGEN_MAJOR_VERSION, '.', EIGEN_MINOR_VERSION)}};
}

} // namespace quantscope
