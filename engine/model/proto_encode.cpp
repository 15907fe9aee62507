#include "engine/base/error.h"
#include "engine/model/proto_codec.h"

namespace quantscope {
namespace {

void startFrom(const std::string& unparsed, google::protobuf::MessageLite& proto)
{
    if (!proto.ParseFromString(unparsed))
        throw failure("A graph's unparsed fields are not valid protobuf.");
}

void encodeTensor(const Tensor& tensor, const std::optional<ExternalPlace>& place,
                  onnx::TensorProto& proto)
{
    proto.set_data_type(static_cast<std::int32_t>(tensor.dtype()));
    proto.mutable_dims()->Assign(tensor.shape().begin(), tensor.shape().end());
    if (!place) {
        proto.mutable_raw_data()->assign(tensor.values<char>().begin(),
                                         tensor.values<char>().end());
        return;
    }
    const auto addEntry = [&](const char* key, const std::string& value) {
        onnx::StringStringEntryProto* entry = proto.add_external_data();
        entry->set_key(key);
        entry->set_value(value);
    };
    proto.set_data_location(onnx::TensorProto::EXTERNAL);
    addEntry("location", place->location);
    addEntry("offset", std::to_string(place->offset));
    addEntry("length", std::to_string(tensor.byteSize()));
}

struct ValueEncoder {
    onnx::AttributeProto* proto;

    void operator()(std::monostate /*unparsed*/) const {}
    void operator()(std::int64_t value) const
    {
        proto->set_type(onnx::AttributeProto::INT);
        proto->set_i(value);
    }
    void operator()(float value) const
    {
        proto->set_type(onnx::AttributeProto::FLOAT);
        proto->set_f(value);
    }
    void operator()(const std::string& value) const
    {
        proto->set_type(onnx::AttributeProto::STRING);
        proto->set_s(value);
    }
    void operator()(const std::vector<std::int64_t>& values) const
    {
        proto->set_type(onnx::AttributeProto::INTS);
        proto->mutable_ints()->Assign(values.begin(), values.end());
    }
    void operator()(const std::vector<float>& values) const
    {
        proto->set_type(onnx::AttributeProto::FLOATS);
        proto->mutable_floats()->Assign(values.begin(), values.end());
    }
    void operator()(const Tensor& value) const
    {
        proto->set_type(onnx::AttributeProto::TENSOR);
        encodeTensor(value, std::nullopt, *proto->mutable_t());
    }
};

void encodeValueInfo(const ValueInfo& info, onnx::ValueInfoProto& proto)
{
    startFrom(info.unparsed, proto);
    proto.set_name(info.name);
    if (!info.unparsed.empty() || info.dtype == DType::Undefined)
        return;
    onnx::TypeProto::Tensor* type = proto.mutable_type()->mutable_tensor_type();
    type->set_elem_type(static_cast<std::int32_t>(info.dtype));
    if (!info.shape)
        return;
    onnx::TensorShapeProto* shape = type->mutable_shape();
    for (const std::int64_t length : *info.shape) {
        onnx::TensorShapeProto::Dimension* dim = shape->add_dim();
        if (length != ValueInfo::anyLength)
            dim->set_dim_value(length);
    }
}

void encodeGraph(const Graph& graph, const ExternalPlacer& place, onnx::GraphProto& proto);

void encodeNode(const Node& node, onnx::NodeProto& proto)
{
    startFrom(node.unparsed, proto);
    proto.set_op_type(node.op);
    proto.mutable_input()->Assign(node.inputs.begin(), node.inputs.end());
    proto.mutable_output()->Assign(node.outputs.begin(), node.outputs.end());
    if (!node.name.empty())
        proto.set_name(node.name);
    if (!node.domain.empty())
        proto.set_domain(node.domain);
    for (const Attribute& attribute : node.attributes) {
        onnx::AttributeProto* encoded = proto.add_attribute();
        startFrom(attribute.unparsed, *encoded);
        encoded->set_name(attribute.name);
        std::visit(ValueEncoder{encoded}, attribute.value);
    }
    for (const Graph& subgraph : node.subgraphs) {
        onnx::AttributeProto* encoded = proto.add_attribute();
        encoded->set_name(subgraph.attributeName);
        encoded->set_type(onnx::AttributeProto::GRAPH);
        encodeGraph(subgraph, {}, *encoded->mutable_g());
    }
}

void encodeGraph(const Graph& graph, const ExternalPlacer& place, onnx::GraphProto& proto)
{
    startFrom(graph.unparsed, proto);
    proto.set_name(graph.name.empty() ? "graph" : graph.name); // The checker wants one.
    for (const Node& node : graph.nodes)
        encodeNode(node, *proto.add_node());
    for (const NamedTensor& initializer : graph.initializers) {
        const bool mayMove = place && initializer.tensor.byteSize() >= minExternalBytes;
        onnx::TensorProto* encoded = proto.add_initializer();
        encoded->set_name(initializer.name);
        encodeTensor(initializer.tensor, mayMove ? place(initializer) : std::nullopt, *encoded);
    }
    for (const ValueInfo& info : graph.inputs)
        encodeValueInfo(info, *proto.add_input());
    for (const ValueInfo& info : graph.outputs)
        encodeValueInfo(info, *proto.add_output());
    for (const ValueInfo& info : graph.valueInfo)
        encodeValueInfo(info, *proto.add_value_info());
}

} // namespace

onnx::ModelProto encodeModel(const GraphFile& file, const ExternalPlacer& place)
{
    onnx::ModelProto proto;
    startFrom(file.unparsed, proto);
    proto.set_ir_version(file.irVersion);
    for (const auto& [domain, version] : file.opsets) {
        onnx::OperatorSetIdProto* opset = proto.add_opset_import();
        opset->set_domain(domain);
        opset->set_version(version);
    }
    encodeGraph(file.graph, place, *proto.mutable_graph());
    return proto;
}

StubbedModel::StubbedModel(const GraphFile& file)
{
    // libonnx's checker takes a location that starts with # for a tensor in memory.
    proto = encodeModel(file, [this](const NamedTensor& tensor) {
        stubbed.push_back(tensor);
        return ExternalPlace{.location = "#stub", .offset = stubbed.size() - 1};
    });
}

} // namespace quantscope
