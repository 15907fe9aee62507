#include "engine/model/fold_batch_norm.h"

#include "engine/model/graph_index.h"
#include "engine/model/operators.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

/// y = gain * x + shift, per channel.
struct ChannelAffine {
    std::vector<double> gain;
    std::vector<double> shift;
};

const Tensor* floatConstant(const GraphIndex& index, const std::string& name)
{
    const Tensor* tensor = index.constant(name);
    return tensor != nullptr && tensor->dtype() == DType::Float32 && tensor->size() > 0 ? tensor
                                                                                        : nullptr;
}

std::optional<ChannelAffine> affineOf(const Node& norm, const GraphIndex& index)
{
    if (!norm.output(1).empty() || norm.attributeOr<std::int64_t>("training_mode", 0) != 0)
        return std::nullopt;
    std::vector<std::span<const float>> inputs; // scale, bias, mean, variance
    for (std::size_t i = 1; i <= 4; ++i) {
        const Tensor* tensor = floatConstant(index, norm.input(i));
        if (tensor == nullptr || tensor->rank() != 1
            || (i > 1 && tensor->size() != inputs[0].size()))
            return std::nullopt;
        inputs.push_back(tensor->values<float>());
    }
    const double epsilon = norm.attributeOr("epsilon", 1e-5F);
    ChannelAffine affine;
    for (std::size_t channel = 0; channel < inputs[0].size(); ++channel) {
        affine.gain.push_back(inputs[0][channel] / std::sqrt(inputs[3][channel] + epsilon));
        affine.shift.push_back(inputs[1][channel] - (inputs[2][channel] * affine.gain.back()));
    }
    return affine;
}

/// Nothing if the weight does not have one output channel for each gain.
std::optional<Tensor> scaledWeight(const Node& layer, const Tensor& weight,
                                   const std::vector<double>& gain)
{
    if (weight.rank() < 2)
        return std::nullopt;
    const auto rows = static_cast<std::size_t>(weight.shape()[0]);
    const auto columns = static_cast<std::size_t>(weight.shape()[1]);
    const bool byRow = operatorOf(layer).kind == LayerKind::Convolution
        || layer.attributeOr<std::int64_t>("transB", 0) != 0;
    // A grouped ConvTranspose has each group's channels in its own band of rows.
    const auto groups = static_cast<std::size_t>(
        std::max<std::int64_t>(layer.attributeOr<std::int64_t>("group", 1), 1));
    if (gain.size() != (byRow ? rows : columns * groups) || rows % groups != 0)
        return std::nullopt;

    const std::size_t kernel = weight.size() / rows / columns;
    Tensor result = Tensor::allocate(DType::Float32, weight.shape());
    const float* from = weight.values<float>().data();
    float* to = result.writable<float>().data();
    for (std::size_t row = 0; row < rows; ++row) {
        const double* gains = &gain[byRow ? row : row / (rows / groups) * columns];
        for (std::size_t column = 0; column < columns; ++column) {
            for (std::size_t i = 0; i < kernel; ++i)
                *to++ = static_cast<float>(*from++ * gains[byRow ? 0 : column]);
        }
    }
    return result;
}

std::optional<Tensor> shiftedBias(const Node& layer, const GraphIndex& index,
                                  const ChannelAffine& affine)
{
    const auto channels = std::ssize(affine.gain);
    const Tensor* old = floatConstant(index, layer.input(2));
    const bool fits =
        old != nullptr && (old->shape() == Shape{channels} || old->shape() == Shape{1, channels});
    if ((!layer.input(2).empty() && !fits) || layer.attributeOr("beta", 1.0F) != 1)
        return std::nullopt;
    std::vector<float> bias(affine.gain.size());
    for (std::size_t i = 0; i < bias.size(); ++i)
        bias[i] = static_cast<float>((fits ? old->values<float>()[i] * affine.gain[i] : 0)
                                     + affine.shift[i]);
    return Tensor::from({channels}, bias);
}

} // namespace

void foldBatchNorm(Graph& graph)
{
    const GraphIndex index(graph);
    NamePool names(graph);
    std::unordered_map<std::string, Tensor> replaced;
    // A constant that only this layer reads keeps its name, which users match patterns against.
    const auto setInput = [&](Node& layer, std::size_t input, Tensor value,
                              const std::string& newName) {
        if (index.soleUse(layer.input(input))) {
            replaced.emplace(layer.input(input), std::move(value));
            return;
        }
        layer.inputs.resize(std::max(layer.inputs.size(), input + 1));
        layer.inputs[input] = names.fresh(newName);
        graph.initializers.push_back({layer.inputs[input], std::move(value)});
    };

    for (Node& layer : graph.nodes) {
        const std::optional<GraphIndex::Use> use = index.soleUse(layer.output());
        const Tensor* weight = floatConstant(index, layer.input(1));
        if (!operatorOf(layer).hasBias || !use || use->input != 0 || weight == nullptr)
            continue;
        Node& norm = graph.nodes[use->node];
        const auto affine = norm.is("BatchNormalization") ? affineOf(norm, index) : std::nullopt;
        std::optional<Tensor> bias = affine ? shiftedBias(layer, index, *affine) : std::nullopt;
        std::optional<Tensor> scaled =
            affine && bias ? scaledWeight(layer, *weight, affine->gain) : std::nullopt;
        if (!bias || !scaled)
            continue;
        setInput(layer, 2, *std::move(bias), layer.input(1) + "_bias");
        setInput(layer, 1, *std::move(scaled), layer.input(1) + "_folded");
        layer.outputs = {norm.output()};
        norm = {};
    }
    std::erase_if(graph.nodes, [](const Node& node) { return node.op.empty(); });
    for (NamedTensor& initializer : graph.initializers) {
        if (const auto found = replaced.find(initializer.name); found != replaced.end())
            initializer.tensor = found->second;
    }
}

std::vector<double> batchNormGains(const Node& norm, const GraphIndex& index)
{
    return affineOf(norm, index).value_or(ChannelAffine()).gain;
}

} // namespace quantscope
