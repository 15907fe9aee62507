#include "engine/model/value_types.h"

#include "engine/base/text.h"
#include "engine/model/operators.h"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <set>

namespace quantscope {
namespace {

using Parameter = onnx::OpSchema::FormalParameter;

const onnx::OpSchema* schemaOf(const Node& node, std::int64_t opset)
{
    const onnx::OpSchema* schema = node.domain.empty()
        ? onnx::OpSchemaRegistry::Schema(node.op, static_cast<int>(opset))
        : nullptr;
    const bool fits = schema != nullptr && !schema->outputs().empty()
        && (node.inputs.empty() || !schema->inputs().empty());
    return fits ? schema : nullptr;
}

/// The last parameter stands for all further operands.
const Parameter& parameterAt(const std::vector<Parameter>& parameters, std::size_t operand)
{
    return parameters[std::min(operand, parameters.size() - 1)];
}

bool allows(const Parameter& parameter, std::string_view start)
{
    return std::ranges::any_of(parameter.GetTypes(),
                               [start](onnx::DataType type) { return type->starts_with(start); });
}

DType soleTypeOf(const Parameter& parameter)
{
    using enum DType;
    if (parameter.GetTypes().size() != 1)
        return Undefined;
    for (const DType type : {Int64, Int32, UInt8, Bool}) {
        if (allows(parameter, concat("tensor(", nameOf(type), ')')))
            return type;
    }
    return allows(parameter, "tensor(float)") ? Float32 : Undefined;
}

/// For a result whose type no input's constraint decides.
DType chosenTypeOf(const Node& node, const ValueTypes& types)
{
    for (const char* key : {"to", "dtype", "output_dtype", "output_datatype"}) {
        if (const auto chosen = node.attributeOr<std::int64_t>(key, 0); chosen != 0)
            return static_cast<DType>(chosen);
    }
    if (const auto* value = node.attribute<Tensor>("value"))
        return value->dtype();
    if (node.is("QuantizeLinear"))
        return node.input(2).empty() ? DType::UInt8 : types.of(node.input(2));
    if (node.is("DequantizeLinear") && isFloating(types.of(node.input(1))))
        return types.of(node.input(1));
    if (node.isAnyOf({"EyeLike", "RandomNormalLike", "RandomUniformLike", "Bernoulli"}))
        return types.of(node.input(0));
    const bool isFloat =
        node.isAnyOf({"ConstantOfShape", "RandomNormal", "RandomUniform", "DequantizeLinear"})
        || node.attribute<float>("value_float") != nullptr
        || node.attribute<std::vector<float>>("value_floats") != nullptr;
    return isFloat ? DType::Float32 : DType::Undefined;
}

/// Whether it is one of ONNX Runtime's own operators whose floats are all of one type.
bool hasOneFloatType(const Node& node)
{
    return operatorOf(node).gradient != nullptr
        || (node.domain == microsoftDomain && (node.op == "Attention" || node.op == "MatMulNBits"));
}

DType typeOfOwnOperator(const Node& node, const ValueTypes& types)
{
    const std::optional<IntegerOperands>& integer = operatorOf(node).integer;
    if (integer && integer->resultScale != 0 && !node.input(integer->resultScale).empty())
        return types.of(node.input(integer->resultScale + 1));
    if (node.domain == "trt")
        return chosenTypeOf(node, types);
    const auto first = std::ranges::find_if(
        node.inputs, [&types](const std::string& input) { return isFloating(types.of(input)); });
    return (integer || hasOneFloatType(node)) && first != node.inputs.end() ? types.of(*first)
                                                                            : DType::Undefined;
}

std::optional<OperandFlags> byConstraints(const Node& node, const onnx::OpSchema& schema,
                                          OperandFlags flags)
{
    std::set<std::string> changed;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        const Parameter& parameter = parameterAt(schema.inputs(), i);
        // Runtimes take a Resize's region only in float32.
        const bool takes = allows(parameter, "tensor(float16)") && (i == 0 || !node.is("Resize"));
        if (!allows(parameter, "tensor(") || (i == 0 && flags.inputs[i] && !takes))
            return std::nullopt;
        flags.inputs[i] = flags.inputs[i] && takes;
        if (flags.inputs[i])
            changed.insert(parameter.GetTypeStr());
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        const Parameter& parameter = parameterAt(schema.outputs(), i);
        const bool follows = changed.contains(parameter.GetTypeStr())
            || (node.is("DequantizeLinear")
                && node.attributeOr<std::int64_t>("output_dtype", 0) == 0);
        if (!allows(parameter, "tensor(") || (i == 0 && flags.outputs[i] && !follows))
            return std::nullopt;
        flags.outputs[i] = flags.outputs[i] && follows;
    }
    return changed.empty() ? std::nullopt : std::optional(flags);
}

} // namespace

ValueTypes::ValueTypes(const GraphFile& file)
    : m_opset(file.opset())
{
    addGraph(file.graph);
}

DType ValueTypes::of(const std::string& value) const
{
    const auto found = m_types.find(value);
    return found == m_types.end() ? DType::Undefined : found->second;
}

void ValueTypes::add(const std::string& value, DType type)
{
    if (!value.empty() && type != DType::Undefined)
        m_types.emplace(value, type);
}

void ValueTypes::addGraph(const Graph& graph)
{
    for (const ValueInfo& input : graph.inputs)
        add(input.name, input.dtype);
    for (const auto& [name, tensor] : graph.initializers)
        add(name, tensor.dtype());
    std::unordered_map<std::string_view, DType> declared;
    for (const auto* infos : {&graph.outputs, &graph.valueInfo}) {
        for (const ValueInfo& info : *infos)
            declared.emplace(info.name, info.dtype);
    }
    for (const Node& node : graph.nodes) {
        addNode(node);
        for (const std::string& output : node.outputs) {
            if (const auto found = declared.find(output); found != declared.end())
                add(output, found->second);
        }
    }
}

void ValueTypes::addNode(const Node& node)
{
    // A body's operands match the last of its node's. A Loop's has its condition in front.
    for (const Graph& body : node.subgraphs) {
        for (std::size_t i = 1; i <= std::min(body.inputs.size(), node.inputs.size()); ++i)
            add(body.inputs[body.inputs.size() - i].name, of(node.inputs[node.inputs.size() - i]));
        addGraph(body);
        for (std::size_t i = 1; i <= std::min(body.outputs.size(), node.outputs.size()); ++i)
            add(node.outputs[node.outputs.size() - i],
                node.is("SequenceMap") ? DType::Undefined
                                       : of(body.outputs[body.outputs.size() - i].name));
    }
    if (!node.subgraphs.empty())
        return;
    const onnx::OpSchema* schema = schemaOf(node, m_opset);
    if (schema == nullptr) {
        for (const std::string& output : node.outputs)
            add(output, typeOfOwnOperator(node, *this));
        return;
    }
    std::map<std::string, DType> bound;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        if (const DType type = of(node.inputs[i]); type != DType::Undefined)
            bound.emplace(parameterAt(schema->inputs(), i).GetTypeStr(), type);
    }
    for (std::size_t i = 0; i < node.inputs.size(); ++i)
        add(node.inputs[i], bound[parameterAt(schema->inputs(), i).GetTypeStr()]);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        const Parameter& parameter = parameterAt(schema->outputs(), i);
        add(node.outputs[i], bound[parameter.GetTypeStr()]);
        add(node.outputs[i], soleTypeOf(parameter));
        if (allows(parameter, "tensor("))
            add(node.outputs[i], chosenTypeOf(node, *this));
    }
}

std::optional<OperandFlags> operandsInFloat16(const Node& node, std::int64_t opset,
                                              const ValueTypes& types)
{
    OperandFlags flags;
    for (const std::string& input : node.inputs)
        flags.inputs.push_back(types.isFloat32(input) && !readsAnyType(node));
    for (const std::string& output : node.outputs)
        flags.outputs.push_back(types.isFloat32(output));
    if (!node.subgraphs.empty())
        return std::nullopt;
    if (node.is("Cast"))
        return flags.outputs.front() ? std::optional(flags) : std::nullopt;
    if (const onnx::OpSchema* schema = schemaOf(node, opset))
        return byConstraints(node, *schema, std::move(flags));
    return hasOneFloatType(node) ? std::optional(flags) : std::nullopt;
}

bool isStandard(const Node& node, std::int64_t opset)
{
    return schemaOf(node, opset) != nullptr;
}

} // namespace quantscope
