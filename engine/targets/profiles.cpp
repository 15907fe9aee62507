#include "engine/targets/profiles.h"

namespace quantscope {

std::span<const TargetProfile> targetProfiles()
{
    static const std::array profiles{ortProfile(), tensorRtProfile(), onnxProfile(), qnnProfile(),
                                     ggufProfile()};
    return profiles;
}

Target usualTargetOf(const Model& model)
{
    return model.gguf() ? Target::Gguf : defaultTarget;
}

} // namespace quantscope
