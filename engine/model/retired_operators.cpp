#include "engine/model/retired_operators.h"

#include <utility>

namespace quantscope {
namespace {

constexpr std::int64_t standardMeanVarianceOpset = 9;

/// Appends the nodes that do the work of one retired node. All of these operators take float32.
class RetiredNodeWriter {
public:
    RetiredNodeWriter(const Node& node, Graph& graph, NamePool& names)
        : m_node(node)
        , m_graph(graph)
        , m_names(names)
    {
    }

    /// False if it has appended nothing.
    bool write(std::int64_t opset)
    {
        const std::string& x = m_node.input(0);
        if (m_node.is("Affine")) {
            op("Add", {times(x, "alpha"), number(m_node.attributeOr("beta", 0.0F))});
        } else if (m_node.is("Scale")) {
            times(x, "scale");
        } else if (m_node.is("ImageScaler")) {
            const auto bias = m_node.attributeOr("bias", std::vector{0.0F});
            op("Add", {times(x, "scale"), constant(Tensor::from({std::ssize(bias), 1, 1}, bias))});
        } else if (m_node.isAnyOf({"ScaledTanh", "ParametricSoftplus"})) {
            times(op(m_node.is("ScaledTanh") ? "Tanh" : "Softplus", {times(x, "beta")}), "alpha");
        } else if (m_node.is("MeanVarianceNormalization") && opset < standardMeanVarianceOpset) {
            normalizeMeanAndVariance(x);
        } else if (!m_node.is("Crop") || !crop(x)) {
            return false;
        }
        m_graph.nodes.back().outputs = m_node.outputs;
        m_graph.nodes.back().name = m_node.name;
        return true;
    }

private:
    std::string op(const std::string& type, std::vector<std::string> inputs,
                   std::vector<Attribute> attributes = {})
    {
        std::string result = m_names.fresh(m_node.output() + '_' + type);
        m_graph.nodes.push_back({type, std::move(inputs), {result}, std::move(attributes)});
        return result;
    }

    std::string constant(const Tensor& value) { return op("Constant", {}, {{"value", value}}); }
    std::string number(float value) { return constant(Tensor::from<float>({}, {value})); }

    std::string times(const std::string& value, std::string_view attribute)
    {
        return op("Mul", {value, number(m_node.attributeOr(attribute, 1.0F))});
    }

    void normalizeMeanAndVariance(const std::string& x)
    {
        const bool isAcross = m_node.attributeOr<std::int64_t>("across_channels", 0) != 0;
        const std::vector<Attribute> axes{{"axes", isAcross ? Shape{0, 1, 2, 3} : Shape{0, 2, 3}}};
        const std::string centred = op("Sub", {x, op("ReduceMean", {x}, axes)});
        if (m_node.attributeOr<std::int64_t>("normalize_variance", 1) != 0)
            op("Div",
               {centred, op("Sqrt", {op("ReduceMean", {op("Mul", {centred, centred})}, axes)})});
    }

    /// The border is left, top, right and bottom. A height and a width replace the last two.
    bool crop(const std::string& x)
    {
        const auto border = m_node.attributeOr<Shape>("border", {});
        const auto size = m_node.attributeOr<Shape>("scale", {});
        if (border.size() != 4)
            return false;
        const auto before = [](std::int64_t margin) { return margin > 0 ? -margin : INT32_MAX; };
        const Shape ends = size.size() == 2 ? Shape{border[1] + size[0], border[0] + size[1]}
                                            : Shape{before(border[3]), before(border[2])};
        op("Slice", {x},
           {{"axes", Shape{2, 3}}, {"starts", Shape{border[1], border[0]}}, {"ends", ends}});
        return true;
    }

    const Node& m_node;
    Graph& m_graph;
    NamePool& m_names;
};

} // namespace

bool isRetiredOperator(const Node& node)
{
    return node.isAnyOf({"ATen", "Affine", "ConstantFill", "Crop", "DynamicSlice", "GRUUnit",
                         "GivenTensorFill", "ImageScaler", "ParametricSoftplus", "Scale",
                         "ScaledTanh"});
}

void spellOutRetiredOperators(Graph& graph, std::int64_t opset, NamePool& names)
{
    for (Node& node : std::exchange(graph.nodes, {})) {
        if (!RetiredNodeWriter(node, graph, names).write(opset))
            graph.nodes.push_back(std::move(node));
    }
}

} // namespace quantscope
