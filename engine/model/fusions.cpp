#include "engine/model/fusions.h"

#include "engine/model/graph_index.h"
#include "engine/tensor/tensor_ops.h"

#include <cmath>
#include <numbers>

namespace quantscope {
namespace {

/// Each function takes null for a node that was not found, and then finds nothing either.
class Matcher {
public:
    explicit Matcher(Graph& graph)
        : m_graph(graph)
        , m_index(graph)
    {
    }

    /// x / sqrt(mean((x - mean(x))^2) + epsilon) * scale + bias, from its division.
    void fuseLayerNorm(const Node& division)
    {
        const Node* centred = maker(&division, 0, "Sub");
        const Node* mean = maker(centred, 1, "ReduceMean");
        const Node* padded = maker(maker(&division, 1, "Sqrt"), 0, "Add");
        const Node* variance = maker(padded, 0, "ReduceMean");
        Node* scaled = reader(&division, "Mul");
        if (!isOverLastAxis(mean) || !isOverLastAxis(variance) || scaled == nullptr
            || mean->input(0) != centred->input(0)
            || !isSquareOf(variance->input(0), centred->output()))
            return;
        const std::optional<float> epsilon = scalar(padded->input(1));
        const std::string scale = otherInput(*scaled, division.output());
        if (!epsilon || !isVector(scale))
            return;
        std::vector inputs{centred->input(0), scale};
        Node* last = reader(scaled, "Add");
        if (last != nullptr && isVector(otherInput(*last, scaled->output())))
            inputs.push_back(otherInput(*last, scaled->output()));
        else
            last = scaled;
        *last = {"LayerNormalization", inputs, last->outputs, {{"epsilon", *epsilon}}, last->name};
    }

    /// The product of x, 0.5 and 1 + erf(x / sqrt(2)) in any order, from its error function.
    void fuseGelu(const Node& erf)
    {
        using std::numbers::sqrt2_v;
        std::string x = factorBeside(maker(&erf, 0, "Mul"), 1 / sqrt2_v<float>);
        if (const Node* divided = maker(&erf, 0, "Div");
            divided != nullptr && isNear(divided->input(1), sqrt2_v<float>))
            x = divided->input(0);
        const Node* lifted = reader(&erf, "Add");
        Node* first = reader(lifted, "Mul");
        if (x.empty() || first == nullptr || !isNear(otherInput(*lifted, erf.output()), 1))
            return;
        const std::string factor = otherInput(*first, lifted->output());
        Node* last = reader(first, "Mul");
        const std::string second = last != nullptr ? otherInput(*last, first->output()) : "";
        if (factorBeside(maker(factor, "Mul"), 0.5F) == x)
            last = first;
        else if (!(factor == x && isNear(second, 0.5F)) && !(second == x && isNear(factor, 0.5F)))
            return;
        *last = {"Gelu", {x}, last->outputs, {}, last->name};
    }

private:
    [[nodiscard]] const Node* maker(const std::string& value, std::string_view op) const
    {
        const std::optional<std::size_t> place = m_index.producer(value);
        return place && m_graph.nodes[*place].is(op) ? &m_graph.nodes[*place] : nullptr;
    }

    [[nodiscard]] const Node* maker(const Node* node, std::size_t input, std::string_view op) const
    {
        return node != nullptr ? maker(node->input(input), op) : nullptr;
    }

    [[nodiscard]] Node* reader(const Node* node, std::string_view op) const
    {
        const auto use = node != nullptr ? m_index.soleUse(node->output()) : std::nullopt;
        return use && m_graph.nodes[use->node].is(op) ? &m_graph.nodes[use->node] : nullptr;
    }

    [[nodiscard]] static std::string otherInput(const Node& node, const std::string& input)
    {
        return node.input(node.input(0) == input ? 1 : 0);
    }

    [[nodiscard]] std::optional<float> scalar(const std::string& name) const
    {
        const Tensor* constant = m_index.constant(name);
        return constant != nullptr && constant->size() == 1 && isConvertible(constant->dtype())
            ? std::optional(toVector<float>(*constant).front())
            : std::nullopt;
    }

    /// Exporters round such constants to five digits or more.
    [[nodiscard]] bool isNear(const std::string& name, float value) const
    {
        return std::abs(scalar(name).value_or(NAN) - value) < 1e-4F;
    }

    /// What the product multiplies by that constant; empty if it does not.
    [[nodiscard]] std::string factorBeside(const Node* product, float constant) const
    {
        for (std::size_t i = 0; product != nullptr && i < 2; ++i) {
            if (isNear(product->input(i), constant))
                return product->input(1 - i);
        }
        return {};
    }

    [[nodiscard]] bool isVector(const std::string& name) const
    {
        const Tensor* constant = m_index.constant(name);
        return constant != nullptr && constant->rank() == 1 && constant->size() > 1;
    }

    [[nodiscard]] bool isOverLastAxis(const Node* mean) const
    {
        return mean != nullptr && mean->attributeOr<std::int64_t>("keepdims", 1) == 1
            && (mean->attributeOr("axes", Shape()) == Shape{-1} || isNear(mean->input(1), -1));
    }

    [[nodiscard]] bool isSquareOf(const std::string& square, const std::string& value) const
    {
        if (const Node* product = maker(square, "Mul"))
            return product->input(0) == value && product->input(1) == value;
        const Node* power = maker(square, "Pow");
        const Node* cast = maker(power, 0, "Cast");
        return power != nullptr && isNear(power->input(1), 2)
            && (cast != nullptr ? cast : power)->input(0) == value;
    }

    Graph& m_graph;
    GraphIndex m_index;
};

} // namespace

void fuseLayerNormAndGelu(Graph& graph)
{
    Matcher matcher(graph);
    for (const Node& node : graph.nodes) {
        if (node.is("Div"))
            matcher.fuseLayerNorm(node);
        else if (node.is("Erf"))
            matcher.fuseGelu(node);
    }
    removeDeadNodes(graph);
    removeUnusedConstants(graph);
}

} // namespace quantscope
