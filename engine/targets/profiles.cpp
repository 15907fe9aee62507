#include "engine/targets/profiles.h"

namespace quantscope {

std::span<const TargetProfile> targetProfiles()
{
    static const std::array profiles{ortProfile(), tensorRtProfile(), onnxProfile(), qnnProfile()};
    return profiles;
}

} // namespace quantscope
