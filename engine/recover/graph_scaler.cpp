#include "engine/recover/graph_scaler.h"

#include "engine/model/operators.h"
#include "engine/plan/layer_override.h"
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
    std::string scaled = input;
    if (path) {
        fold(*path, scales);
    } else {
        const Tensor factors =
            dividedAlongChannels(scalar(1), LayerMatrix(m_model, first).innerAxes, scales);
        scaled = insert(first.node, "Mul", {input, store(input + "_pre_quant_scale", factors)},
                        input + "_smoothed");
    }
    for (const std::size_t reader : readers) {
        const Layer& layer = m_model.layers()[reader];
        const GraphIndex::Use use{layer.node, 1};
        replace(use, scaledWeight(constantAt(use), {m_model, layer}, scales, {}));
        m_file.graph.nodes[layer.node].inputs[0] = scaled;
    }
}

std::string GraphScaler::insert(std::size_t before, const std::string& op,
                                std::vector<std::string> inputs, const std::string& hint,
                                std::vector<Attribute> attributes)
{
    std::string result = m_names.fresh(hint);
    m_inserted.emplace(before,
                       Node{op,
                            std::move(inputs),
                            {result},
                            std::move(attributes),
                            m_names.fresh(result + '_' + op)});
    return result;
}

std::string GraphScaler::storeList(const std::string& name, const Shape& values)
{
    return store(name, Tensor::from({std::ssize(values)}, values));
}

std::string GraphScaler::insertProduct(std::size_t before, const std::string& value,
                                       const Tensor& matrix)
{
    std::string& stored = m_rotations[matrix.shape().front()];
    if (stored.empty())
        stored = store(concat("rotation_", matrix.shape().front()), matrix);
    return insert(before, "MatMul", {value, stored}, value + "_mixed");
}

std::string GraphScaler::insertRotation(std::size_t before, const std::string& value,
                                        const Tensor& matrix, std::int64_t channels,
                                        std::size_t rank)
{
    const std::int64_t size = matrix.shape().front();
    if (size == channels)
        return insertProduct(before, value, matrix);
    // Constant shapes let the runtime infer those of all that follows, which its fusions need.
    Shape cut(rank > 0 ? rank - 1 : 0, 0);
    Shape whole = cut;
    cut.insert(cut.end(), {rank > 0 ? channels / size : -1, size});
    whole.push_back(channels);
    const std::string mixed = insertProduct(
        before,
        insert(before, "Reshape", {value, storeList(value + "_cut", cut)}, value + "_blocks"),
        matrix);
    if (rank > 0)
        return insert(before, "Reshape", {mixed, storeList(value + "_whole", whole)},
                      value + "_rotated");
    std::vector<Attribute> attributes;
    if (m_file.opset() >= 14)
        attributes.push_back({"allowzero", std::int64_t{1}});
    return insert(before, "Reshape", {mixed, insert(before, "Shape", {value}, value + "_shape")},
                  value + "_rotated", attributes);
}

void GraphScaler::addToBias(const Layer& layer, const std::vector<float>& means)
{
    const LayerMatrix matrix(m_model, layer);
    const Node& node = m_model.graph().nodes[layer.node];
    const std::span<const float> weight = layer.weights.front().values.values<float>();
    std::vector<double> sums(matrix.outputs());
    const double alpha = node.attributeOr("alpha", 1.0F);
    matrix.forEach([&](std::size_t i, std::size_t output, std::size_t input) {
        sums[output] += alpha * means[input] * weight[i];
    });
    const BiasPlace place = biasPlaceOf(node, sums.size(), m_model.graph().nodes, m_model.index());
    const GraphIndex::Use use = place.kind == BiasPlace::Kind::Own
        ? GraphIndex::Use{layer.node, biasInput}
        : place.constant;
    std::vector<std::string>& inputs = m_file.graph.nodes[use.node].inputs;
    inputs.resize(std::max(inputs.size(), use.input + 1));
    const std::vector<float> shift(sums.begin(), sums.end());
    if (inputs[use.input].empty())
        inputs[use.input] = store(layer.id + "_bias", shiftedBias(nullptr, shift, DType::Float32));
    else
        replace(use, shiftedBias(&constantAt(use), shift, DType::Float32));
}

void GraphScaler::rotate(std::span<const std::size_t> readers, const BlockRotation& rotation,
                         const std::vector<float>& means, std::optional<GraphIndex::Use> offset,
                         std::size_t rank)
{
    m_isChanged = true;
    const Layer& first = m_model.layers()[readers.front()];
    const auto channels = static_cast<std::int64_t>(LayerMatrix(m_model, first).inputs());
    std::string value = first.activations.front().name;
    if (!means.empty() && offset) {
        std::vector<float> shift(means.size());
        std::ranges::transform(means, shift.begin(), std::negate());
        replace(*offset, shiftedBias(&constantAt(*offset), shift, DType::Float32));
    } else if (!means.empty()) {
        value = insert(first.node, "Sub",
                       {value, store(value + "_mean", Tensor::from({channels}, means))},
                       value + "_centered");
    }
    const std::int64_t inBlocks = channels - rotation.restSize();
    if (inBlocks == channels) {
        value = insertRotation(first.node, value, rotation.matrix, channels, rank);
    } else {
        const auto part = [&](std::int64_t start, std::int64_t end) {
            return insert(first.node, "Slice",
                          {value, storeList(value + "_start", {start}),
                           storeList(value + "_end", {end}), storeList(value + "_axis", {-1})},
                          value + "_part");
        };
        const std::string head =
            insertRotation(first.node, part(0, inBlocks), rotation.matrix, inBlocks, rank);
        const std::string rest =
            insertProduct(first.node, part(inBlocks, channels), rotation.restMatrix);
        value = insert(first.node, "Concat", {head, rest}, value + "_rotated",
                       {{"axis", std::int64_t{-1}}});
    }
    for (const std::size_t reader : readers) {
        const Layer& layer = m_model.layers()[reader];
        const LayerWeight& weight = layer.weights.front();
        if (!means.empty())
            addToBias(layer, means);
        replace({layer.node, 1}, rotation.apply(weight.values, weight.axes.reduction));
        m_file.graph.nodes[layer.node].inputs[0] = value;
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
