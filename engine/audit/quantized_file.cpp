#include "engine/audit/quantized_file.h"

#include "engine/analysis/tensor_analysis.h"
#include "engine/audit/stored_layers.h"
#include "engine/base/parallel.h"
#include "engine/gguf/gguf_file.h"
#include "engine/model/fold_constants.h"
#include "engine/model/normalize.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::size_t codesAtOnce = 1U << 16U;

/// A bin for each code of 16 bits.
constexpr std::int64_t mostBins = 1U << 16U;

void countCodes(const QuantizedTensor& weight, FileLayer& layer)
{
    const FormatInfo& format = infoOf(weight.params.format);
    const CodeRange all = fullCodeRange(format.format);
    const std::int64_t count = std::min(std::int64_t{all.highest} - all.lowest + 1, mostBins);
    layer.codes = Histogram(
        Binning::over(all.lowest - 0.5, all.highest + 0.5, static_cast<std::uint32_t>(count)));
    const std::int32_t sign = format.isFloat() ? format.grid.signBit : 0;
    for (std::size_t first = 0; first < weight.codes.size(); first += codesAtOnce) {
        for (const std::int32_t code :
             unpackCodes(weight.codes, first, std::min(codesAtOnce, weight.codes.size() - first)))
            layer.codes.add(static_cast<float>((code & sign) != 0 ? sign - code : code));
    }
    const std::vector<std::uint64_t>& counts = layer.codes.counts;
    layer.codesInUse = shareInUse(layer.codes);
    // Symmetric codes mostly leave out the lowest, which has no opposite.
    const bool isNarrow =
        format.isSigned && !format.isFloat() && layer.weights.symmetric && counts[0] == 0;
    layer.atLimits = static_cast<double>(counts[isNarrow ? 1 : 0] + counts.back())
        / static_cast<double>(std::max<std::size_t>(weight.codes.size(), 1));
}

/// The largest constant from which one of the node's inputs is made.
std::string weightNameOf(const Graph& graph, const GraphIndex& index, const Node& node)
{
    std::pair<std::size_t, std::string> largest;
    for (std::string value : node.inputs) {
        for (std::optional<std::size_t> source; (source = index.producer(value))
             && graph.nodes[*source].isAnyOf(
                 {"DequantizeLinear", "QuantizeLinear", "Cast", "Transpose", "Reshape", "Sum"});)
            value = graph.nodes[*source].input(0);
        if (const Tensor* constant = index.constant(value))
            largest = std::max(largest, {constant->size(), value});
    }
    return largest.second;
}

FileLayer describeStored(const Graph& graph, const GraphIndex& index, const StoredLayer& stored)
{
    const Node& node = graph.nodes[stored.node];
    const QuantParams& params = stored.weight.params;
    TensorAxes axes;
    if (params.grouping.granularity == Granularity::Channel)
        axes.channel = params.grouping.axis;
    FileLayer layer{
        .layer = {.id = node.name.empty() ? node.firstOutput() : node.name,
                  .op = node.op,
                  .result = node.firstOutput(),
                  .dtype = stored.weight.codes.dtype(),
                  .weights = {{weightNameOf(graph, index, node), 0, stored.weight.codes, axes}}},
        .weights = quantizerOf(params, axes.channel).scheme,
        .input = stored.input,
        .hasDynamicInput = stored.hasDynamicInput,
        .maySaturate = maySaturate(graph, stored),
        .scaleCount = params.scales.size(),
        .scaleRange = {FLT_MAX, 0},
        .scales = ChannelSeries(params.scales.size())};
    countCodes(stored.weight, layer);
    for (std::size_t i = 0; i < params.scales.size(); ++i) {
        const float scale = std::abs(params.scales[i]);
        layer.scales.add(i, scale);
        layer.scaleRange = {std::min(layer.scaleRange.lower, scale),
                            std::max(layer.scaleRange.upper, scale)};
    }
    return layer;
}

} // namespace

std::string FileLayer::inputText() const
{
    if (input)
        return std::string(infoOf(input->format).name);
    return hasDynamicInput ? "dynamic" : "float";
}

std::vector<FileLayer> readQuantizedLayers(const Model& model, const Job& job)
{
    if (!model.mayHoldCodes())
        return {};
    job.report("Reading the codes");
    if (model.gguf()) {
        std::vector<FileLayer> layers;
        for (const GgufTensor& tensor : model.gguf()->tensors()) {
            if (tensor.isQuantized() || model.index().constant(tensor.name) != nullptr)
                layers.push_back(describeGgufTensor(model, tensor.name, false));
        }
        model.requireUnchanged();
        return layers;
    }
    // Normalizing has made floats of weights that are only stored as codes.
    std::vector<ModelPart> parts = model.seq2seq() != nullptr
        ? model.seq2seq()->parts
        : std::vector{ModelPart{.path = model.path()}};
    readParts(parts);
    GraphFile file =
        parts.size() > 1 ? joinFirstPass(std::move(parts)) : std::move(parts.front().file);
    makeValueNamesUnique(file.graph);
    const ExpandedWeights expanded = findExpandedWeights(file.graph);
    normalize(file);
    const Graph graph = flattened(file.graph);
    const GraphIndex index(graph);
    const std::vector<StoredLayer> stored = findStoredLayers(graph, index, expanded);
    if (stored.empty())
        return {};
    std::vector<FileLayer> described(stored.size());
    parallelFor(stored.size(), [&](std::size_t i) {
        job.throwIfCancelled();
        described[i] = describeStored(graph, index, stored[i]);
    });
    std::map<std::size_t, FileLayer> byNode;
    for (std::size_t i = 0; i < stored.size(); ++i)
        byNode.emplace(stored[i].node, std::move(described[i]));
    for (const Layer& layer : model.layers()) {
        if (const std::optional<std::size_t> node = index.producer(layer.result))
            byNode.try_emplace(*node, FileLayer{layer});
    }
    std::vector<FileLayer> layers;
    layers.reserve(byNode.size());
    for (auto& [node, layer] : byNode)
        layers.push_back(std::move(layer));
    model.requireUnchanged();
    return layers;
}

std::string describeQuantizedLayers(const std::vector<FileLayer>& layers)
{
    const auto quantized = std::ranges::count_if(
        layers, [](const FileLayer& layer) { return !layer.weights.isNone(); });
    const auto saturating = std::ranges::count_if(layers, &FileLayer::maySaturate);
    return concat("The file is quantized already, in ", quantized, " of its ",
                  countOf(layers.size(), "layer"), '.',
                  std::ranges::any_of(layers, &FileLayer::isSampled)
                      ? " Codes and scales are from a sample of each tensor."
                      : "",
                  saturating == 0 ? ""
                                  : concat(" On an x86 CPU without VNNI, the sums of ",
                                           countOf(saturating, "layer"), " may saturate."));
}

} // namespace quantscope
