#include "engine/model/onnx_writer.h"

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/model/proto_codec.h"

#include <climits>
#include <ostream>

namespace quantscope {
namespace {

/// Readers can map a tensor that starts on a page boundary.
constexpr std::uint64_t externalAlignment = 4096;

std::uint64_t sizeBound(const GraphFile& file)
{
    const StubbedModel model(file);
    std::uint64_t bytes = model.proto.ByteSizeLong();
    for (const NamedTensor& stubbed : model.stubbed)
        bytes += stubbed.tensor.byteSize();
    return bytes;
}

void requireEncodable(const onnx::ModelProto& proto)
{
    if (proto.ByteSizeLong() > INT_MAX)
        throw failure("The model's subgraphs hold more than the 2 GB that one ONNX file can.");
}

void serialize(const onnx::ModelProto& proto, std::ostream& stream)
{
    requireEncodable(proto);
    if (!proto.SerializeToOstream(&stream))
        stream.setstate(std::ios::failbit);
}

/// Returns the model that refers to the tensors, in a file that `relocate()` has yet to name.
onnx::ModelProto writeTensors(const GraphFile& file, std::ostream& stream)
{
    std::uint64_t end = 0;
    return encodeModel(file, [&](const NamedTensor& initializer) {
        const std::span<const char> bytes = initializer.tensor.values<char>();
        const std::uint64_t offset = divideRoundingUp(end, externalAlignment) * externalAlignment;
        stream << std::string(offset - end, '\0');
        stream.write(bytes.data(), std::ssize(bytes));
        end = offset + bytes.size();
        return ExternalPlace{.offset = offset};
    });
}

void relocate(onnx::ModelProto& proto, const std::string& dataFile)
{
    for (onnx::TensorProto& tensor : *proto.mutable_graph()->mutable_initializer()) {
        for (onnx::StringStringEntryProto& entry : *tensor.mutable_external_data()) {
            if (entry.key() == "location")
                entry.set_value(dataFile);
        }
    }
}

} // namespace

void writeOnnx(const GraphFile& file, StagedOutput& output, std::uint64_t inlineLimit)
{
    if (sizeBound(file) <= inlineLimit) {
        output.write([&](std::ostream& stream) { serialize(encodeModel(file, {}), stream); });
        return;
    }
    const auto proto = std::make_shared<onnx::ModelProto>();
    output.writeWithCompanion([&](std::ostream& stream) { *proto = writeTensors(file, stream); },
                              [proto](std::ostream& stream, const std::string& name) {
                                  relocate(*proto, name);
                                  serialize(*proto, stream);
                              });
}

std::uint64_t encodedSize(const GraphFile& file, std::uint64_t inlineLimit)
{
    const std::uint64_t bound = sizeBound(file);
    return bound <= inlineLimit ? encodeModel(file, {}).ByteSizeLong() : bound;
}

SplitModel encodeSplit(const GraphFile& file)
{
    StubbedModel model(file);
    requireEncodable(model.proto);
    return {model.proto.SerializeAsString(), std::move(model.stubbed)};
}

} // namespace quantscope
