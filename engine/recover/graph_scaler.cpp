#include "engine/recover/graph_scaler.h"

#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Widened, where it has one value for all channels.
Tensor dividedAlongChannels(const Tensor& constant, std::size_t innerAxes,
                            const std::vector<float>& scales)
{
    Shape shape = constant.shape();
    if (shape.size() <= innerAxes)
        shape.insert(shape.begin(), innerAxes + 1 - shape.size(), 1);
    const std::size_t axis = shape.size() - 1 - innerAxes;
    shape[axis] = std::ssize(scales);
    const Grouping channels = Grouping::perChannel(shape, static_cast<std::int64_t>(axis));
    std::vector<float> values = toVector<float>(broadcastTo(constant, shape));
    for (std::size_t i = 0; i < values.size(); ++i)
        values[i] /= scales[channels.groupOf(i)];
    return Tensor::from(shape, values);
}

Tensor scalar(float value)
{
    return Tensor::from<float>({}, {value});
}

} // namespace

Tensor scaledWeight(const Tensor& weight, const LayerMatrix& matrix,
                    std::span<const float> inputScales, std::span<const float> outputScales)
{
    Tensor result = Tensor::allocate(DType::Float32, weight.shape());
    const std::span<const float> from = weight.values<float>();
    const std::span<float> to = result.writable<float>();
    matrix.forEach([&](std::size_t i, std::size_t output, std::size_t input) {
        to[i] = from[i] * (inputScales.empty() ? 1 : inputScales[input])
            / (outputScales.empty() ? 1 : outputScales[output]);
    });
    return result;
}

GraphScaler::GraphScaler(const Model& model)
    : m_model(model)
    , m_file(model.file())
    , m_names(model.graph())
{
    for (const NamedTensor& initializer : m_file.graph.initializers)
        m_initializers.emplace(initializer.name, m_initializers.size());
}

const Tensor& GraphScaler::constantAt(GraphIndex::Use use) const
{
    const std::string& name = m_file.graph.nodes[use.node].input(use.input);
    return m_file.graph.initializers[m_initializers.at(name)].tensor;
}

std::string GraphScaler::store(const std::string& name, Tensor value)
{
    std::string fresh = m_names.fresh(name);
    m_initializers.emplace(fresh, m_file.graph.initializers.size());
    m_file.graph.initializers.push_back({fresh, std::move(value)});
    return fresh;
}

void GraphScaler::replace(GraphIndex::Use use, Tensor value)
{
    // A weight keeps its name, which rules match.
    std::string& name = m_file.graph.nodes[use.node].inputs[use.input];
    if (m_model.index().soleUse(name) && constantAt(use).shape() == value.shape())
        m_file.graph.initializers[m_initializers.at(name)].tensor = std::move(value);
    else
        name = store(name + "_scaled", std::move(value));
}

void GraphScaler::spreadCeiling(ScalePath::Ceiling ceiling, const Tensor& bounds)
{
    // The Clip stays, with the greatest bound, for an integer kernel to absorb as before.
    Node& clip = m_file.graph.nodes[ceiling.node];
    const std::string result = clip.output();
    const float greatest = std::ranges::max(bounds.values<float>());
    if (clip.input(2).empty())
        clip.setAttribute("max", greatest);
    else
        clip.inputs[2] = store(result + "_bound", scalar(greatest));
    clip.outputs[0] = m_names.fresh(result + "_unbounded");
    m_inserted.emplace(ceiling.node + 1,
                       Node{"Min",
                            {clip.output(), store(result + "_bounds", bounds)},
                            {result},
                            {},
                            m_names.fresh(result + "_Min")});
}

void GraphScaler::fold(const ScalePath& path, const std::vector<float>& scales)
{
    for (const auto& [use, innerAxes] : path.constants)
        replace(use, dividedAlongChannels(constantAt(use), innerAxes, scales));
    for (const ScalePath::Ceiling& ceiling : path.ceilings)
        spreadCeiling(ceiling, dividedAlongChannels(scalar(ceiling.bound), path.innerAxes, scales));
    if (path.layer) {
        const GraphIndex::Use use{path.source, 1};
        replace(
            use,
            scaledWeight(constantAt(use), {m_model, m_model.layers()[*path.layer]}, {}, scales));
    }
}

void GraphScaler::scale(std::span<const std::size_t> readers, const std::optional<ScalePath>& path,
                        const std::vector<float>& scales)
{
    m_isChanged = true;
    const Layer& first = m_model.layers()[readers.front()];
    const std::string& input = first.activations.front().name;
    const std::string scaled = path ? input : m_names.fresh(input + "_smoothed");
    if (path) {
        fold(*path, scales);
    } else {
        const Tensor factors =
            dividedAlongChannels(scalar(1), LayerMatrix(m_model, first).innerAxes, scales);
        m_inserted.emplace(first.node,
                           Node{"Mul",
                                {input, store(input + "_pre_quant_scale", factors)},
                                {scaled},
                                {},
                                m_names.fresh(scaled + "_Mul")});
    }
    for (const std::size_t reader : readers) {
        const Layer& layer = m_model.layers()[reader];
        const GraphIndex::Use use{layer.node, 1};
        replace(use, scaledWeight(constantAt(use), {m_model, layer}, scales, {}));
        m_file.graph.nodes[layer.node].inputs[0] = scaled;
    }
}

std::shared_ptr<const Model> GraphScaler::finish() &&
{
    if (!m_isChanged)
        return nullptr;
    std::vector<Node> nodes;
    auto inserted = m_inserted.begin();
    for (std::size_t i = 0; i < m_file.graph.nodes.size(); ++i) {
        for (; inserted != m_inserted.end() && inserted->first == i; ++inserted)
            nodes.push_back(std::move(inserted->second));
        nodes.push_back(std::move(m_file.graph.nodes[i]));
    }
    m_file.graph.nodes = std::move(nodes);
    return m_model.rewritten(std::move(m_file));
}

} // namespace quantscope
