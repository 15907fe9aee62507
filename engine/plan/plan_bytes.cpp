#include "engine/plan/plan_bytes.h"

#include "engine/gguf/gguf_writer.h"
#include "engine/model/operators.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

namespace quantscope {
namespace {

/// About what the nodes and names of one quantizer take in a file.
constexpr double bytesPerQuantizer = 250;

/// A layer on integers spells out its zero points, and the scales of its bias.
constexpr double bytesPerChannel = 5;

std::uint64_t bytesInGguf(const Model& model, const Layer& layer, const LayerPlan& plan)
{
    const std::optional<Quantizer>& quantizer = plan.weights.front();
    return paddedInGguf(quantizer ? std::llround(quantizer->storedBits() / 8)
                                  : model.gguf()->find(layer.id)->bytes.size());
}

double bytesOf(const Layer& layer, const LayerPlan& plan, bool isHalved)
{
    double bytes = plan.quantizesInputs() ? bytesPerQuantizer : 0;
    for (std::size_t i = 0; i < layer.weights.size(); ++i) {
        const std::optional<Quantizer>& quantizer = plan.weights[i];
        if (!quantizer) {
            bytes += static_cast<double>(layer.weights[i].values.byteSize()) / (isHalved ? 2 : 1);
            continue;
        }
        const Grouping& grouping = quantizer->grouping;
        const std::size_t padding = traitsOf(plan.form).packsBlocks
            ? (grouping.groupCount() * grouping.blockSize) - grouping.elementCount()
            : 0;
        if (traitsOf(plan.form).marksOperands && plan.quantizesInputs())
            bytes += bytesPerChannel * static_cast<double>(grouping.groupCount());
        bytes += bytesPerQuantizer
            + ((quantizer->storedBits()
                + static_cast<double>(padding * infoOf(quantizer->scheme.format).bits))
               / 8);
    }
    return bytes;
}

/// About what a graph takes in a file, without its subgraphs.
std::size_t bytesOf(const Graph& graph)
{
    // Protobuf gives each field a tag and a length, and a tensor or an attribute has several
    // fields.
    constexpr std::size_t perField = 2;
    constexpr std::size_t perRecord = 12;
    std::size_t bytes = graph.unparsed.size();
    for (const auto& [name, tensor] : graph.initializers)
        bytes += perRecord + name.size() + tensor.byteSize();
    for (const Node& node : graph.nodes) {
        bytes += (3 * perField) + node.op.size() + node.name.size() + node.unparsed.size();
        for (const auto* names : {&node.inputs, &node.outputs}) {
            for (const std::string& name : *names)
                bytes += perField + name.size();
        }
        for (const Attribute& attribute : node.attributes) {
            const Tensor* tensor = std::get_if<Tensor>(&attribute.value);
            bytes += perRecord + attribute.name.size() + attribute.unparsed.size()
                + (tensor != nullptr ? tensor->byteSize() : 0);
        }
    }
    for (const ValueInfo& info : graph.valueInfo)
        bytes += perRecord + info.name.size() + info.unparsed.size();
    return bytes;
}

/// A table cannot read a product's packed blocks unless its rows are whole blocks.
bool sharesCodes(const Model& model, const Plan& plan, const std::vector<std::size_t>& group)
{
    const auto packs = [&plan](std::size_t i) { return traitsOf(plan.layers[i].form).packsBlocks; };
    const auto readsOtherwise = [&](std::size_t i) {
        return kindOf(model.layers()[i]) == LayerKind::Lookup
            && plan.layers[i].lookup != TableLookup::NBitsBlocks;
    };
    return std::ranges::none_of(group, packs) || std::ranges::none_of(group, readsOtherwise);
}

} // namespace

std::vector<std::vector<std::size_t>> groupsSharingWeights(const Model& model)
{
    std::vector<std::vector<std::size_t>> groups;
    std::map<std::string, std::size_t> byWeight;
    for (std::size_t i = 0; i < model.layers().size(); ++i) {
        const Layer& layer = model.layers()[i];
        std::string name = layer.weights.empty() ? layer.result : layer.weights.front().name;
        if (const auto tied = model.tiedWeights().find(name); tied != model.tiedWeights().end())
            name = tied->second;
        const std::size_t place = byWeight.emplace(name, groups.size()).first->second;
        (place == groups.size() ? groups.emplace_back() : groups[place]).push_back(i);
    }
    return groups;
}

double estimateBytes(const Model& model, const Plan& plan, const std::vector<std::size_t>& group)
{
    if (model.gguf())
        return static_cast<double>(
            bytesInGguf(model, model.layers()[group.front()], plan.layers[group.front()]));
    const bool canShare = sharesCodes(model, plan, group);
    // Layers that round a weight to other bits or scales each keep a copy of it.
    std::map<std::pair<int, std::size_t>, double> copies;
    const Seq2Seq* seq2seq = model.seq2seq();
    double total = 0;
    for (const std::size_t i : group) {
        const LayerPlan& layer = plan.layers[i];
        std::pair<int, std::size_t> rounding;
        if (const auto weights = layer.weights.empty() ? std::nullopt : layer.weights.front())
            rounding = {infoOf(weights->scheme.format).bits, weights->grouping.groupCount()};
        const NodeType* type =
            plan.floatTypes ? plan.floatTypes->find(model.layers()[i].result) : nullptr;
        const Layer& own = model.layers()[i];
        const double bytes = bytesOf(own, layer, type != nullptr && type->isFloat16());
        double& stored = copies[rounding];
        // Each file of an encoder-decoder model holds the weights that it reads.
        const double decoders =
            seq2seq != nullptr ? static_cast<double>(seq2seq->filesHolding(own.id)) : 1;
        if (seq2seq != nullptr && std::ranges::any_of(own.twins, Seq2Seq::isInEncoder, &Layer::id))
            total += bytes;
        total += decoders * (canShare ? std::max(bytes - stored, 0.0) : bytes);
        stored = std::max(stored, bytes);
    }
    return total;
}

double bytesBesideWeights(const Model& model)
{
    if (model.gguf()) {
        std::uint64_t bytes = ggufHeaderBytes(*model.gguf());
        for (const GgufTensor& tensor : model.gguf()->tensors())
            bytes += model.index().constant(tensor.name) != nullptr
                ? 0
                : paddedInGguf(tensor.bytes.size());
        return static_cast<double>(bytes);
    }
    // The file's own size would count what normalizing has folded away.
    std::size_t bytes = model.file().unparsed.size();
    forEachGraph(model.graph(), [&bytes](const Graph& graph) { bytes += bytesOf(graph); });
    std::unordered_set<std::string_view> seen;
    for (const Layer& layer : model.layers()) {
        for (const LayerWeight& weight : layer.weights)
            bytes -=
                seen.insert(weight.name).second ? std::min(bytes, weight.values.byteSize()) : 0;
    }
    return static_cast<double>(bytes);
}

std::uint64_t estimateBytes(const Model& model, const Plan& plan)
{
    double bytes = bytesBesideWeights(model);
    for (const std::vector<std::size_t>& group : groupsSharingWeights(model))
        bytes += estimateBytes(model, plan, group);
    return std::llround(bytes);
}

} // namespace quantscope
