#include "engine/recover/rotation.h"

#include "engine/model/operators.h"
#include "engine/recover/graph_scaler.h"
#include "engine/recover/scaled_layer.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

/// Where centering takes a pass over the input on every run, the means must hold this share of its
/// energy.
constexpr double leastMeanShare = 0.1;

bool hasBiasToShift(const Model& model, const Layer& layer)
{
    const std::vector<Node>& nodes = model.graph().nodes;
    const BiasPlace::Kind kind =
        biasPlaceOf(nodes[layer.node], LayerMatrix(model, layer).outputs(), nodes, model.index())
            .kind;
    return kind == BiasPlace::Kind::Own || kind == BiasPlace::Kind::NextAdd;
}

/// The constant that is added to the readers' input last, if nothing else reads that input. The
/// means can come out of it at no cost.
std::optional<GraphIndex::Use> offsetOf(const Model& model, const std::vector<std::size_t>& readers)
{
    const Layer& first = model.layers()[readers.front()];
    const std::optional<std::size_t> at = model.index().producer(first.activations.front().name);
    if (!at || !isReadOnlyBy(model, readers))
        return std::nullopt;
    const Node& node = model.graph().nodes[*at];
    const GraphIndex::Use use{*at, node.is("Add") ? 1 : biasInput};
    const Tensor* constant = model.index().constant(node.input(use.input));
    const auto channels = static_cast<std::int64_t>(LayerMatrix(model, first).inputs());
    if (!node.isAnyOf({"Add", "LayerNormalization"}) || constant == nullptr
        || constant->shape() != Shape{channels} || node.output() != first.activations.front().name)
        return std::nullopt;
    return use;
}

/// Empty where it would not help, or cannot be made up for.
std::vector<float> meansToRemove(const RescalingInput& input,
                                 const std::vector<std::size_t>& readers, bool isFree)
{
    const auto isShiftable = [&](std::size_t place) {
        return hasBiasToShift(input.model, input.model.layers()[place]);
    };
    if (input.calibration == nullptr || !std::ranges::all_of(readers, isShiftable))
        return {};
    const ScaledLayer layer(input, readers.front());
    const std::vector<double>& means = layer.means();
    const double inMeans = std::inner_product(means.begin(), means.end(), means.begin(), 0.0);
    const double varying = std::accumulate(layer.variances().begin(), layer.variances().end(), 0.0);
    if (!isFree && inMeans < leastMeanShare * (inMeans + varying))
        return {};
    return {means.begin(), means.end()};
}

} // namespace

std::optional<std::string> whyNotRotatable(const RescalingInput& input, std::size_t layer)
{
    const Layer& found = input.model.layers()[layer];
    if (!operatorOf(found).isProduct())
        return "it is no Gemm or MatMul";
    if (std::optional<std::string> reason = whyNotScalable(input, layer))
        return reason;
    const auto channels = static_cast<std::int64_t>(LayerMatrix(input.model, found).inputs());
    if (channels == 1)
        return "its input has a single channel";
    if (input.model.file().opset() < 11 && BlockRotation::forChannels(channels).restSize() > 0)
        return concat("its ", channels, " channels make no equal blocks, which needs opset 11");
    if (input.isJudged() && !input.plan.layers[layer].isQuantized())
        return "it stays float";
    return std::nullopt;
}

Rescaled rotate(const RescalingInput& input)
{
    const std::vector<Layer>& layers = input.model.layers();
    std::vector<RecoveryNote> notes;
    std::map<std::string, std::vector<std::size_t>> readers;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        const std::optional<std::string> reason = whyNotRotatable(input, i);
        notes.push_back({layers[i].id, RecoveryStep::Rotate, !reason, reason.value_or("")});
        if (!reason)
            readers[layers[i].activations.front().name].push_back(i);
    }
    GraphScaler scaler(input.model);
    std::size_t done = 0;
    for (const auto& [value, places] : readers) {
        input.job.report("Rotating", done++, readers.size());
        const auto channels =
            static_cast<std::int64_t>(LayerMatrix(input.model, layers[places.front()]).inputs());
        const BlockRotation rotation = BlockRotation::forChannels(channels);
        const std::optional<GraphIndex::Use> offset = offsetOf(input.model, places);
        const std::vector<float> means = meansToRemove(input, places, offset.has_value());
        scaler.rotate(places, rotation, means, offset,
                      input.calibration != nullptr ? input.calibration->find(value)->rank() : 0);
        for (const std::size_t place : places)
            notes[place].detail =
                concat("in blocks of ", rotation.blockSize(),
                       means.empty() ? "" : ", with the means moved into the bias");
    }
    return input.withNotes(std::move(scaler).finish(), std::move(notes));
}

} // namespace quantscope
