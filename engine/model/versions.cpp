#include "engine/model/versions.h"

#include "engine/base/text.h"

#include <google/protobuf/stubs/common.h>
#include <onnx/common/version.h>
#include <zlib.h>

namespace quantscope {

std::vector<LibraryVersion> modelLibraries()
{
    constexpr int protobuf = GOOGLE_PROTOBUF_VERSION; // Three digits for each part.
    return {{"ONNX", onnx::LAST_RELEASE_VERSION},
            {"Protobuf",
             concat(protobuf / 1'000'000, '.', protobuf / 1000 % 1000, '.', protobuf % 1000)},
            {"zlib", zlibVersion()}};
}

} // namespace quantscope
