#include "engine/model/fold_constants.h"

#include "engine/model/constant_ops.h"
#include "engine/model/layer.h"

#include <algorithm>

namespace quantscope {
namespace {

using Names = std::unordered_set<std::string>;
using Renames = std::unordered_map<std::string, std::string>;

/// Calls `visit` on each name that `graph` itself gives a value.
void forEachDefinition(Graph& graph, const std::function<void(std::string&)>& visit)
{
    for (ValueInfo& input : graph.inputs)
        visit(input.name);
    for (NamedTensor& initializer : graph.initializers)
        visit(initializer.name);
    for (Node& node : graph.nodes)
        std::ranges::for_each(node.outputs, visit);
}

void renameRepeated(Graph& graph, Names& seen, NamePool& pool, Renames renames)
{
    Names own{""};
    forEachDefinition(graph, [&](const std::string& name) {
        if (own.insert(name).second && !seen.insert(name).second)
            renames[name] = pool.fresh(name);
    });
    const auto rename = [&](std::string& name) {
        if (const auto found = renames.find(name); found != renames.end())
            name = found->second;
    };
    forEachDefinition(graph, rename);
    for (auto* declared : {&graph.outputs, &graph.valueInfo})
        std::ranges::for_each(*declared, rename, &ValueInfo::name);
    for (Node& node : graph.nodes) {
        std::ranges::for_each(node.inputs, rename);
        for (Graph& subgraph : node.subgraphs)
            renameRepeated(subgraph, seen, pool, renames);
    }
}

std::optional<Tensor> valueOfConstantNode(const Node& node)
{
    if (const auto* tensor = node.attribute<Tensor>("value"))
        return *tensor;
    if (const auto* value = node.attribute<float>("value_float"))
        return Tensor::from<float>({}, {*value});
    if (const auto* value = node.attribute<std::int64_t>("value_int"))
        return Tensor::from<std::int64_t>({}, {*value});
    if (const auto* values = node.attribute<std::vector<float>>("value_floats"))
        return Tensor::from({std::ssize(*values)}, *values);
    if (const auto* values = node.attribute<Shape>("value_ints"))
        return Tensor::from({std::ssize(*values)}, *values);
    return std::nullopt;
}

/// Adds the values that layers read, and those that foldable nodes make them from.
void collectWanted(const Graph& graph, Names& wanted)
{
    for (std::size_t i = graph.nodes.size(); i-- > 0;) {
        const Node& node = graph.nodes[i];
        for (const Graph& subgraph : node.subgraphs)
            collectWanted(subgraph, wanted);
        const bool isWanted = std::ranges::any_of(
            node.outputs, [&](const std::string& name) { return wanted.contains(name); });
        if (isLayerOperator(node) || node.is("BatchNormalization")
            || (isWanted && isFoldable(node)))
            wanted.insert(node.inputs.begin(), node.inputs.end());
    }
}

class Folder {
public:
    explicit Folder(const Graph& graph) { collectWanted(graph, m_wanted); }

    void fold(Graph& graph)
    {
        Names outputs;
        for (const ValueInfo& output : graph.outputs)
            outputs.insert(output.name);
        for (const NamedTensor& initializer : graph.initializers) {
            m_constants.emplace(initializer.name, initializer.tensor);
            m_allowance += growthLimit * initializer.tensor.byteSize();
        }
        for (const ValueInfo& input : graph.inputs)
            m_constants.erase(input.name);

        std::vector<Node> kept;
        for (Node& node : graph.nodes) {
            for (Graph& subgraph : node.subgraphs)
                fold(subgraph);
            const bool isOutput = std::ranges::any_of(
                node.outputs, [&](const std::string& name) { return outputs.contains(name); });
            const std::optional<std::vector<Tensor>> values =
                isOutput ? std::nullopt : evaluate(node);
            if (!values) {
                kept.push_back(std::move(node));
                continue;
            }
            for (std::size_t i = 0; i < values->size(); ++i) {
                m_constants.emplace(node.output(i), (*values)[i]);
                graph.initializers.push_back({node.output(i), (*values)[i]});
            }
        }
        graph.nodes = std::move(kept);
    }

private:
    [[nodiscard]] std::optional<std::vector<Tensor>> evaluate(const Node& node)
    {
        if (node.is("Constant")) {
            const std::optional<Tensor> value = valueOfConstantNode(node);
            m_allowance += value ? growthLimit * value->byteSize() : 0;
            return value ? std::optional(std::vector{*value}) : std::nullopt;
        }
        if (std::ranges::none_of(
                node.outputs, [this](const std::string& name) { return m_wanted.contains(name); }))
            return std::nullopt;
        std::vector<const Tensor*> inputs;
        for (const std::string& name : node.inputs) {
            const auto found = m_constants.find(name);
            if (found == m_constants.end() && !name.empty())
                return std::nullopt;
            inputs.push_back(name.empty() ? nullptr : &found->second);
        }
        std::size_t joined = 0;
        std::size_t largest = 0;
        for (const Tensor* input : inputs) {
            joined += input != nullptr ? input->byteSize() : 0;
            largest = std::max(largest, input != nullptr ? input->byteSize() : 0);
        }
        if (node.is("Concat") && joined > m_allowance)
            return std::nullopt;
        std::optional<std::vector<Tensor>> values =
            evaluateConstant(node, inputs, std::max(m_allowance, largest) / sizeof(float));
        // Only a result that outgrows each of its inputs is charged for.
        if (values && values->front().byteSize() > largest)
            m_allowance -= std::min(m_allowance, values->front().byteSize());
        return values;
    }

    static constexpr std::size_t growthLimit = 8;

    /// The bytes that folding may yet add: some, and `growthLimit` times the model's own constants.
    std::size_t m_allowance = std::size_t{64} << 20U;
    Names m_wanted;
    std::unordered_map<std::string, Tensor> m_constants;
};

void hoistWeights(Graph& subgraph, std::vector<NamedTensor>& into)
{
    Names moved;
    const auto declares = [](const std::vector<ValueInfo>& values, const std::string& name) {
        return std::ranges::count(values, name, &ValueInfo::name) > 0;
    };
    std::erase_if(subgraph.initializers, [&](const NamedTensor& initializer) {
        const auto& [name, tensor] = initializer;
        if (!isFloating(tensor.dtype()) || tensor.rank() < 2 || declares(subgraph.inputs, name)
            || declares(subgraph.outputs, name))
            return false;
        into.push_back(initializer);
        return moved.insert(name).second;
    });
    std::erase_if(subgraph.valueInfo,
                  [&](const ValueInfo& info) { return moved.contains(info.name); });
}

} // namespace

void makeValueNamesUnique(Graph& graph)
{
    if (std::ranges::all_of(graph.nodes, [](const Node& node) { return node.subgraphs.empty(); }))
        return;
    // Sparse and text constants cannot be renamed, so the values of other subgraphs give way.
    Names seen;
    forEachGraph(graph, [&](const Graph& each) {
        seen.insert(each.unparsedInitializers.begin(), each.unparsedInitializers.end());
    });
    forEachDefinition(graph, [&](const std::string& name) { seen.erase(name); });
    NamePool pool(graph);
    renameRepeated(graph, seen, pool, {});
}

void foldConstants(Graph& graph)
{
    Folder(graph).fold(graph);
    std::vector<NamedTensor> hoisted;
    forEachGraph(graph, [&](Graph& each) {
        if (&each == &graph)
            return;
        removeUnusedConstants(each);
        hoistWeights(each, hoisted);
    });
    std::ranges::move(hoisted, std::back_inserter(graph.initializers));
}

} // namespace quantscope
