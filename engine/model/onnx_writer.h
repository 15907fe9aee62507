#pragma once

#include "engine/base/staged_output.h"
#include "engine/model/graph.h"

namespace quantscope {

/// Protobuf cannot hold more than 2 GB in one message.
constexpr std::uint64_t maxInlineBytes = 2'000'000'000;

/// Writes `file` to `output`. Past `inlineLimit` its tensors go to a companion.
void writeOnnx(const GraphFile& file, StagedOutput& output,
               std::uint64_t inlineLimit = maxInlineBytes);

/// The bytes that `writeOnnx()` would write; a close estimate past the inline limit.
[[nodiscard]] std::uint64_t encodedSize(const GraphFile& file,
                                        std::uint64_t inlineLimit = maxInlineBytes);

/// An encoded model, and apart from it the large initializers that it only refers to.
struct SplitModel {
    std::string encoded;
    std::vector<NamedTensor> tensors;
};

[[nodiscard]] SplitModel encodeSplit(const GraphFile& file);

} // namespace quantscope
