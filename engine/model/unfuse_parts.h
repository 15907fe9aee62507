#pragma once

// For the source files of `unfuseLayers()`.

#include "engine/model/graph_index.h"

namespace quantscope {

/// Collects the nodes that take the place of one fused node.
class NodeSpeller {
public:
    NodeSpeller(const Node& node, Graph& graph, NamePool& names, std::int64_t version)
        : fused(node)
        , opset(version)
        , m_graph(graph)
        , m_names(names)
    {
    }

    /// Appends a node, and returns its result.
    std::string add(const std::string& op, std::vector<std::string> inputs,
                    std::vector<Attribute> attributes = {})
    {
        nodes.push_back({op, std::move(inputs), {fresh(op)}, std::move(attributes)});
        return nodes.back().output();
    }

    /// The same for a layer, which takes the fused node's name, with `suffix` after it.
    std::string addLayer(const std::string& op, std::vector<std::string> inputs,
                         std::vector<Attribute> attributes = {}, const std::string& suffix = {})
    {
        std::string result = add(op, std::move(inputs), std::move(attributes));
        nodes.back().name = (fused.name.empty() ? fused.firstOutput() : fused.name) + suffix;
        return result;
    }

    /// The same for an operator whose list became an input in opset 13.
    std::string addWithList(const std::string& op, const std::string& input, const char* attribute,
                            const Shape& values, std::vector<Attribute> attributes = {})
    {
        if (opset >= 13)
            return add(op, {input, list(values)}, std::move(attributes));
        attributes.push_back({attribute, values});
        return add(op, {input}, std::move(attributes));
    }

    std::string constant(Tensor value)
    {
        m_graph.initializers.push_back({fresh("constant"), std::move(value)});
        return m_graph.initializers.back().name;
    }
    std::string list(const Shape& values)
    {
        return constant(Tensor::from({std::ssize(values)}, values));
    }
    std::string fresh(const std::string& suffix)
    {
        return m_names.fresh(fused.firstOutput() + '_' + suffix);
    }

    /// Makes the last node's result that output of the fused node.
    void finish(std::size_t output = 0) { nodes.back().outputs.front() = fused.output(output); }

    const Node& fused;
    std::int64_t opset;
    std::vector<Node> nodes;

private:
    Graph& m_graph;
    NamePool& m_names;
};

/// Spells an Einsum of a computed value and the constant `weight` as a MatMul, unless an axis runs
/// through both operands and the result. `weightInput` is 0 or 1.
void spellOutEinsum(NodeSpeller& speller, const Tensor& weight, std::size_t weightInput);

} // namespace quantscope
