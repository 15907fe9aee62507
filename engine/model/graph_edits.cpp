#include "engine/model/graph_edits.h"

#include "engine/base/text.h"

#include <algorithm>
#include <unordered_set>

namespace quantscope {
namespace {

void renameReads(Node& node, const ValueRenames& renames)
{
    for (std::string& name : node.inputs) {
        if (const auto found = renames.find(name); found != renames.end())
            name = found->second;
    }
    for (Graph& subgraph : node.subgraphs)
        renameValues(subgraph, renames);
}

} // namespace

void renameValues(Graph& graph, const ValueRenames& renames)
{
    const auto rename = [&renames](std::string& name) {
        if (const auto found = renames.find(name); found != renames.end())
            name = found->second;
    };
    std::ranges::for_each(graph.initializers, rename, &NamedTensor::name);
    for (auto* declared : {&graph.inputs, &graph.outputs, &graph.valueInfo})
        std::ranges::for_each(*declared, rename, &ValueInfo::name);
    for (Node& node : graph.nodes) {
        renameReads(node, renames);
        std::ranges::for_each(node.outputs, rename);
    }
}

void inlineBranches(Graph& graph, const std::string& condition, bool holds)
{
    std::vector<Node> nodes;
    for (Node& node : graph.nodes) {
        const auto branch = std::ranges::find(node.subgraphs, holds ? "then_branch" : "else_branch",
                                              &Graph::attributeName);
        if (!node.is("If") || node.input(0) != condition || branch == node.subgraphs.end()) {
            nodes.push_back(std::move(node));
            continue;
        }
        std::ranges::move(branch->nodes, std::back_inserter(nodes));
        std::ranges::move(branch->initializers, std::back_inserter(graph.initializers));
        for (std::size_t i = 0; i < std::min(node.outputs.size(), branch->outputs.size()); ++i)
            nodes.push_back({"Identity", {branch->outputs[i].name}, {node.outputs[i]}});
    }
    graph.nodes = std::move(nodes);
}

void removeRedundantNodes(Graph& graph)
{
    // Weights are told apart by their names, which spares reading them.
    constexpr std::size_t mostBytesCompared = 64;
    removeDeadNodes(graph);
    ConstantKeys constants;
    std::unordered_map<std::string, std::string> keys;
    for (const auto& [name, tensor] : graph.initializers) {
        if (tensor.byteSize() <= mostBytesCompared)
            keys.emplace(name, constants.keyOf(tensor));
    }
    std::unordered_set<std::string> outputs;
    for (const ValueInfo& output : graph.outputs)
        outputs.insert(output.name);

    ValueRenames same;
    std::unordered_map<std::string, std::vector<std::string>> results;
    std::vector<Node> kept;
    for (Node& node : graph.nodes) {
        renameReads(node, same);
        std::string key = constants.operationOf(node);
        const bool mayGo =
            !key.empty() && std::ranges::none_of(node.outputs, [&](const auto& name) {
                return name.empty() || outputs.contains(name);
            });
        for (const std::string& input : node.inputs)
            key += '\n' + (keys.contains(input) ? keys.at(input) : input);
        if (mayGo && node.is("Identity")) {
            same.emplace(node.output(), node.input(0));
        } else if (mayGo && !results.emplace(key, node.outputs).second) {
            for (std::size_t i = 0; i < node.outputs.size(); ++i)
                same.emplace(node.outputs[i], results.at(key)[i]);
        } else {
            kept.push_back(std::move(node));
        }
    }
    graph.nodes = std::move(kept);
    removeUnusedConstants(graph);
}

std::string ConstantKeys::keyOf(const Tensor& tensor)
{
    const bool isText = tensor.dtype() == DType::String;
    const std::span<const std::byte> bytes = isText ? std::span<const std::byte>() : tensor.bytes();
    const std::size_t hash =
        std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    std::vector<Tensor>& known = m_byHash[hash];
    const std::size_t place =
        std::ranges::find_if(known,
                             [&](const Tensor& other) {
                                 return !isText && other.dtype() == tensor.dtype()
                                     && other.shape() == tensor.shape()
                                     && std::ranges::equal(other.bytes(), bytes);
                             })
        - known.begin();
    if (place == known.size())
        known.push_back(tensor);
    return concat('\t', hash, ':', place);
}

std::string ConstantKeys::operationOf(const Node& node)
{
    if (!node.subgraphs.empty() || node.op.starts_with("Random")
        || node.isAnyOf({"Bernoulli", "Multinomial", "Dropout"}))
        return {};
    std::vector<std::string> parts;
    for (const Attribute& attribute : node.attributes) {
        const auto keyOfValue = [&]<typename T>(const T& value) {
            if constexpr (std::is_same_v<T, std::monostate>)
                return attribute.unparsed;
            else if constexpr (std::is_same_v<T, std::string>)
                return value;
            else if constexpr (std::is_same_v<T, Tensor>)
                return keyOf(value);
            else if constexpr (std::is_arithmetic_v<T>)
                return keyOf(Tensor::from<T>({}, {value}));
            else
                return keyOf(Tensor::from({std::ssize(value)}, value));
        };
        parts.push_back(concat(' ', attribute.name, '=', std::visit(keyOfValue, attribute.value)));
    }
    std::ranges::sort(parts);
    std::string key =
        concat(node.domain, ':', node.op, ' ', node.inputs.size(), ' ', node.outputs.size());
    for (const std::string& part : parts)
        key += part;
    return key;
}

} // namespace quantscope
