#include "engine/base/error.h"
#include "engine/model/proto_codec.h"

namespace quantscope {
namespace {

bool isParsed(const onnx::TensorProto& proto)
{
    return bitWidth(static_cast<DType>(proto.data_type())) != 0;
}

ExternalPlace placeOf(const onnx::TensorProto& proto)
{
    ExternalPlace place;
    for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
        if (entry.key() == "location") {
            place.location = entry.value();
        } else if (entry.key() == "offset" || entry.key() == "length") {
            const std::int64_t number = parseInteger(entry.value()).value_or(-1);
            if (number < 0)
                throw badInput("its external ", entry.key(), ", ", inQuotes(entry.value()),
                               ", is not valid.");
            (entry.key() == "offset" ? place.offset : place.length.emplace()) = number;
        }
    }
    return place;
}

/// Typed fields give each element, or each byte of a packed type, a whole number of its own.
template <typename Field>
Tensor fromTypedField(const Field& field, DType type, const Shape& shape)
{
    const std::size_t fieldWidth = sizeof(typename Field::value_type);
    const std::size_t width = std::clamp<std::size_t>(bitWidth(type) / 8, 1, fieldWidth);
    std::vector<std::byte> bytes(field.size() * width);
    for (int i = 0; i < field.size(); ++i)
        std::memcpy(&bytes[i * width], &field[i], width);
    return Tensor::fromBytes(type, shape, bytes);
}

Attribute::Value decodeValue(onnx::AttributeProto& proto, const ExternalReader& readExternal)
{
    switch (proto.type()) {
    case onnx::AttributeProto::INT:
        return proto.i();
    case onnx::AttributeProto::FLOAT:
        return proto.f();
    case onnx::AttributeProto::STRING:
        return std::string(proto.s());
    case onnx::AttributeProto::INTS:
        return std::vector<std::int64_t>(proto.ints().begin(), proto.ints().end());
    case onnx::AttributeProto::FLOATS:
        return std::vector<float>(proto.floats().begin(), proto.floats().end());
    case onnx::AttributeProto::TENSOR:
        if (isParsed(proto.t()))
            return decodeTensor(*proto.mutable_t(), readExternal);
        return {};
    default:
        return {};
    }
}

std::string ownDomainAsEmpty(std::string_view domain)
{
    return domain == "ai.onnx" ? "" : std::string(domain);
}

Graph decodeGraph(onnx::GraphProto& proto, const ExternalReader& readExternal);

Node decodeNode(onnx::NodeProto& proto, const ExternalReader& readExternal)
{
    Node node{.op = std::string(proto.op_type()),
              .inputs = {proto.input().begin(), proto.input().end()},
              .outputs = {proto.output().begin(), proto.output().end()},
              .name = std::string(proto.name()),
              .domain = ownDomainAsEmpty(proto.domain())};
    for (onnx::AttributeProto& attribute : *proto.mutable_attribute()) {
        if (attribute.has_g()) {
            node.subgraphs.push_back(decodeGraph(*attribute.mutable_g(), readExternal));
            node.subgraphs.back().attributeName = attribute.name();
            continue;
        }
        Attribute decoded{.name = std::string(attribute.name())};
        decoded.value = about("tensor " + inQuotes(node.output()),
                              [&] { return decodeValue(attribute, readExternal); });
        if (std::holds_alternative<std::monostate>(decoded.value))
            decoded.unparsed = attribute.SerializeAsString();
        node.attributes.push_back(std::move(decoded));
    }
    proto.clear_op_type();
    proto.clear_input();
    proto.clear_output();
    proto.clear_name();
    proto.clear_domain();
    proto.clear_attribute();
    node.unparsed = proto.SerializeAsString();
    return node;
}

std::vector<ValueInfo> takeValueInfos(
    google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>& protos)
{
    std::vector<ValueInfo> infos;
    for (const onnx::ValueInfoProto& proto : protos)
        infos.push_back(decodeValueInfo(proto));
    protos.Clear();
    return infos;
}

Graph decodeGraph(onnx::GraphProto& proto, const ExternalReader& readExternal)
{
    Graph graph{.name = std::string(proto.name()),
                .inputs = takeValueInfos(*proto.mutable_input()),
                .outputs = takeValueInfos(*proto.mutable_output()),
                .valueInfo = takeValueInfos(*proto.mutable_value_info())};
    for (onnx::NodeProto& node : *proto.mutable_node())
        graph.nodes.push_back(decodeNode(node, readExternal));

    google::protobuf::RepeatedPtrField<onnx::TensorProto> initializers;
    initializers.Swap(proto.mutable_initializer());
    for (onnx::TensorProto& tensor : initializers) {
        const std::string name(tensor.name());
        if (isParsed(tensor)) {
            graph.initializers.push_back({name, about("tensor " + inQuotes(name), [&] {
                                              return decodeTensor(tensor, readExternal);
                                          })});
        } else {
            graph.unparsedInitializers.push_back(name);
            *proto.add_initializer() = std::move(tensor);
        }
    }
    for (const onnx::SparseTensorProto& sparse : proto.sparse_initializer())
        graph.unparsedInitializers.emplace_back(sparse.values().name());
    proto.clear_name();
    proto.clear_node();
    graph.unparsed = proto.SerializeAsString();
    return graph;
}

} // namespace

Tensor decodeTensor(onnx::TensorProto& proto, const ExternalReader& readExternal)
{
    const auto type = static_cast<DType>(proto.data_type());
    const Shape shape(proto.dims().begin(), proto.dims().end());
    if (proto.data_location() == onnx::TensorProto::EXTERNAL)
        return readExternal(placeOf(proto), type, shape);
    if (proto.has_raw_data()) {
        const std::shared_ptr<const std::string> raw(proto.release_raw_data());
        // Long strings have a heap block of their own, which is aligned for any element.
        if (raw->size() >= minExternalBytes
            && raw->size() == storageBytes(type, elementCount(shape)))
            return Tensor::view(type, shape, raw->data(), raw);
        return Tensor::fromBytes(type, shape, std::as_bytes(std::span(*raw)));
    }
    if (!proto.float_data().empty())
        return fromTypedField(proto.float_data(), type, shape);
    if (!proto.double_data().empty())
        return fromTypedField(proto.double_data(), type, shape);
    if (!proto.int64_data().empty())
        return fromTypedField(proto.int64_data(), type, shape);
    if (!proto.uint64_data().empty())
        return fromTypedField(proto.uint64_data(), type, shape);
    return fromTypedField(proto.int32_data(), type, shape);
}

ValueInfo decodeValueInfo(const onnx::ValueInfoProto& proto)
{
    const onnx::TypeProto::Tensor& type = proto.type().tensor_type();
    ValueInfo info{.name = std::string(proto.name()),
                   .dtype = static_cast<DType>(type.elem_type()),
                   .unparsed = proto.SerializeAsString()};
    if (type.has_shape()) {
        Shape& shape = info.shape.emplace();
        for (const onnx::TensorShapeProto::Dimension& dim : type.shape().dim())
            shape.push_back(dim.has_dim_value() && dim.dim_value() >= 0 ? dim.dim_value()
                                                                        : ValueInfo::anyLength);
    }
    return info;
}

GraphFile decodeModel(onnx::ModelProto proto, const ExternalReader& readExternal)
{
    GraphFile file{.irVersion = proto.ir_version(),
                   .graph = decodeGraph(*proto.mutable_graph(), readExternal)};
    // Of a domain listed twice, ONNX Runtime heeds the last entry.
    for (const onnx::OperatorSetIdProto& opset : proto.opset_import())
        file.opsets[ownDomainAsEmpty(opset.domain())] = opset.version();
    proto.clear_ir_version();
    proto.clear_graph();
    proto.clear_opset_import();
    file.unparsed = proto.SerializeAsString();
    return file;
}

GraphFile StubbedModel::restore(onnx::ModelProto derived) const
{
    return decodeModel(std::move(derived), [this](const ExternalPlace& place, DType, const Shape&) {
        return stubbed.at(place.offset).tensor;
    });
}

} // namespace quantscope
