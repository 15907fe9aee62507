#include "engine/export/float16_writer.h"

#include "engine/base/text.h"
#include "engine/export/constant_pool.h"
#include "engine/model/value_types.h"
#include "engine/runtime/true_float16.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace quantscope {
namespace {

/// A constant of more elements that is read in both types is stored in float16, and cast up.
constexpr std::size_t mostElementsKeptWide = 1024;

bool isGoodScale(float scale)
{
    return scale == 0
        || (std::abs(scale) >= leastNormalFloat16 && std::abs(scale) <= greatestFloat16);
}

/// Normalizing gives each branch of an If its own copy of a weight that it has computed.
void mergeEqualConstants(Graph& graph)
{
    ConstantPool pool;
    std::unordered_map<std::string, std::string> twins;
    for (const auto& [name, tensor] : graph.initializers) {
        if (tensor.dtype() != DType::Float32 || tensor.size() <= mostElementsKeptWide)
            continue;
        if (const auto match = pool.find(tensor);
            match && match->relation == ConstantPool::Relation::Same)
            twins.emplace(name, match->name);
        else
            pool.add(name, tensor);
    }
    forEachGraph(graph, [&twins](Graph& each) {
        for (Node& node : each.nodes) {
            for (std::string& input : node.inputs)
                input = twins.contains(input) ? twins.at(input) : input;
        }
    });
    removeUnusedConstants(graph);
}

class FloatTypeWriter {
public:
    FloatTypeWriter(GraphFile& file, const FloatTypes& planned, OriginMap& origins)
        : m_opset(file.opset())
        , m_types(file)
        , m_names(file.graph)
        , m_origins(origins)
    {
        const GraphIndex index(flattened(file.graph));
        forEachNode(file.graph, [&](const Node& node, const NodePlace& /*place*/) {
            const NodeType* type = planned.find(origins.at(node.firstOutput()));
            std::optional<OperandFlags> flags =
                type != nullptr && type->isFloat16() && followsOrigin(node, *type, index)
                ? operandsInFloat16(node, m_opset, m_types)
                : std::nullopt;
            for (std::size_t i = 0; i < node.inputs.size() && !readsAnyType(node); ++i)
                (flags && flags->inputs[i] ? m_readAsHalf : m_readAsWide).insert(node.inputs[i]);
            if (flags)
                m_flags.emplace(node.firstOutput(), *std::move(flags));
        });
    }

    void write(Graph& graph, const TensorSink& keep)
    {
        std::unordered_set<std::string> outputs;
        for (const ValueInfo& output : graph.outputs)
            outputs.insert(output.name);
        for (auto& [name, tensor] : graph.initializers) {
            if (m_readAsHalf.contains(name) && !outputs.contains(name)
                && (!m_readAsWide.contains(name) || tensor.size() > mostElementsKeptWide)) {
                tensor = convert(tensor, DType::Float16);
                tensor = keep ? keep(tensor) : tensor;
                m_half.insert(name);
            }
        }
        const auto outside = m_casts;
        for (Node& node : std::exchange(graph.nodes, {})) {
            castCaptured(node, graph);
            for (Graph& subgraph : node.subgraphs)
                write(subgraph, keep);
            writeNode(std::move(node), outputs, graph);
        }
        m_casts = outside;
        std::erase_if(graph.valueInfo, [&](const ValueInfo& info) {
            return m_half.contains(info.name) || m_declared.contains(info.name);
        });
        // ONNX cannot infer the types of other operators' results, and a reader of the file may
        // need them.
        for (const Node& node : graph.nodes) {
            for (const std::string& output : node.outputs) {
                if (m_declared.contains(output) && !outputs.contains(output))
                    graph.valueInfo.push_back(
                        {output, m_half.contains(output) ? DType::Float16 : m_types.of(output)});
            }
        }
    }

private:
    /// The nodes that expand codes compute in float32, where every code and scale is exact. An
    /// operator that takes the scales itself follows its layer if float16 holds them well.
    static bool followsOrigin(const Node& node, const NodeType& origin, const GraphIndex& index)
    {
        if (node.op != "DequantizeLinear" && node.op != "MatMulNBits")
            return node.op == origin.op || node.is("Transpose");
        const Tensor* codes = index.constant(node.input(node.op == "MatMulNBits" ? 1 : 0));
        const Tensor* scales = index.constant(node.input(node.op == "MatMulNBits" ? 2 : 1));
        return codes != nullptr && bitWidth(codes->dtype()) <= 8 && scales != nullptr
            && scales->dtype() == DType::Float32
            && std::ranges::all_of(scales->values<float>(), isGoodScale);
    }

    void appendCast(const std::string& from, const std::string& to, bool toHalf,
                    const std::string& origin, Graph& graph)
    {
        const DType type = toHalf ? DType::Float16 : DType::Float32;
        graph.nodes.push_back({"Cast",
                               {from},
                               {to},
                               {{"to", static_cast<std::int64_t>(type)}},
                               m_names.fresh(to + "_Cast")});
        m_origins[to] = origin;
    }

    /// The value in that type, which is cast when the first reader in a graph asks for it.
    std::string inType(const std::string& value, bool isHalf, const std::string& origin,
                       Graph& graph)
    {
        if (m_half.contains(value) == isHalf)
            return value;
        std::string& cast = m_casts[value];
        if (cast.empty()) {
            cast = m_names.fresh(value + (isHalf ? "_float16" : "_float32"));
            appendCast(value, cast, isHalf, origin, graph);
        }
        return cast;
    }

    /// What subgraphs read from outside is cast there, so that no loop repeats the cast.
    void castCaptured(const Node& node, Graph& graph)
    {
        for (const std::string& name : capturedNames(node)) {
            const bool isHalf = m_half.contains(name);
            if (m_types.isFloat32(name) && (isHalf ? m_readAsWide : m_readAsHalf).contains(name))
                inType(name, !isHalf, m_origins.at(node.firstOutput()), graph);
        }
    }

    void writeNode(Node node, const std::unordered_set<std::string>& outputs, Graph& graph)
    {
        const std::string origin = m_origins.at(node.firstOutput());
        const auto found = m_flags.find(node.firstOutput());
        const OperandFlags* flags = found == m_flags.end() ? nullptr : &found->second;
        for (std::size_t i = 0; i < node.inputs.size(); ++i) {
            if (m_types.isFloat32(node.inputs[i]) && !readsAnyType(node))
                node.inputs[i] =
                    inType(node.inputs[i], flags != nullptr && flags->inputs[i], origin, graph);
        }
        if (flags != nullptr && node.is("Cast"))
            node.setAttribute("to", static_cast<std::int64_t>(DType::Float16));
        std::vector<std::string> renamed;
        for (std::size_t i = 0; i < node.outputs.size(); ++i) {
            std::string& output = node.outputs[i];
            const bool isHalf = flags != nullptr && flags->outputs[i];
            if (isHalf && outputs.contains(output)) {
                renamed.push_back(output);
                output = m_names.fresh(concat(output, "_float16"));
                m_casts[renamed.back()] = output;
            }
            if (isHalf)
                m_half.insert(output);
            if (!isStandard(node, m_opset) && (isHalf || m_types.of(output) != DType::Undefined))
                m_declared.insert(output);
        }
        m_origins[node.firstOutput()] = origin;
        graph.nodes.push_back(std::move(node));
        for (const std::string& output : renamed)
            appendCast(m_casts.at(output), output, false, origin, graph);
    }

    std::int64_t m_opset;
    ValueTypes m_types;
    NamePool m_names;
    OriginMap& m_origins;
    std::unordered_map<std::string, OperandFlags> m_flags; ///< Of the nodes that are converted.
    std::unordered_set<std::string> m_readAsHalf;
    std::unordered_set<std::string> m_readAsWide;
    std::unordered_set<std::string> m_half; ///< The values that are float16 by now.
    std::unordered_set<std::string> m_declared;
    /// By value: its copy in the other type, in this graph or an enclosing one.
    std::unordered_map<std::string, std::string> m_casts;
};

} // namespace

void writeFloatTypes(GraphFile& file, const FloatTypes& planned, OriginMap& origins,
                     const TensorSink& keep)
{
    mergeEqualConstants(file.graph);
    FloatTypeWriter(file, planned, origins).write(file.graph, keep);
}

} // namespace quantscope
