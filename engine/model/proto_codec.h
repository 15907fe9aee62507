#pragma once

// Between Graph and protobuf. Nothing outside engine/model may include this.

#include "engine/model/graph.h"

#include <onnx/onnx_pb.h>

namespace quantscope {

/// Where a tensor's bytes lie outside the model's own message.
struct ExternalPlace {
    std::string location;
    std::uint64_t offset = 0;
    std::optional<std::uint64_t> length;
};

using ExternalReader = std::function<Tensor(const ExternalPlace&, DType, const Shape&)>;

/// Takes the tensors' bytes out of `proto` without copying them.
[[nodiscard]] GraphFile decodeModel(onnx::ModelProto proto, const ExternalReader& readExternal);
[[nodiscard]] Tensor decodeTensor(onnx::TensorProto& proto, const ExternalReader& readExternal);
[[nodiscard]] ValueInfo decodeValueInfo(const onnx::ValueInfoProto& proto);

/// Says where an initializer of the main graph goes; no answer puts it inline.
using ExternalPlacer = std::function<std::optional<ExternalPlace>(const NamedTensor&)>;

[[nodiscard]] onnx::ModelProto encodeModel(const GraphFile& file, const ExternalPlacer& place);

/// A model for libonnx or ONNX Runtime to read, whose large tensors are only referred to.
struct StubbedModel {
    onnx::ModelProto proto;
    std::vector<NamedTensor> stubbed;

    explicit StubbedModel(const GraphFile& file);

    /// Decodes `proto`, or a model derived from it, with the real tensors back in place.
    [[nodiscard]] GraphFile restore(onnx::ModelProto derived) const;
};

/// Smaller tensors always stay inline: shape inference reads their values.
constexpr std::size_t minExternalBytes = 1024;

} // namespace quantscope
