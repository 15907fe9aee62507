#include "engine/audit/audit.h"

#include "engine/audit/rewritten_weight.h"
#include "engine/model/fold_batch_norm.h"
#include "engine/model/fold_constants.h"
#include "engine/model/grouped_weights.h"
#include "engine/model/normalize.h"
#include "engine/model/operators.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <set>

namespace quantscope {
namespace {

std::set<std::string> namesOf(const std::vector<ValueInfo>& values)
{
    std::set<std::string> names;
    for (const ValueInfo& value : values)
        names.insert(inQuotes(value.name));
    return names;
}

/// For each node, the most layers on any way to it from the inputs.
std::vector<std::size_t> depthsOf(const Graph& graph, const GraphIndex& index)
{
    std::vector<std::size_t> depths(graph.nodes.size());
    for (std::size_t i = 0; i < depths.size(); ++i) {
        for (const std::string& input : graph.nodes[i].inputs) {
            if (const std::optional<std::size_t> from = index.producer(input)) {
                const std::string op = floatOperatorOf(graph.nodes[*from]);
                depths[i] =
                    std::max(depths[i], depths[*from] + (op.empty() || op == "Gather" ? 0 : 1));
            }
        }
    }
    return depths;
}

/// Follows `value` through its sole readers for as long as they are among `ops`.
std::string past(const Graph& graph, const GraphIndex& index, std::string value,
                 std::initializer_list<std::string_view> ops)
{
    for (auto use = index.soleUse(value);
         use && std::ranges::count(ops, graph.nodes[use->node].op) > 0; use = index.soleUse(value))
        value = graph.nodes[use->node].output();
    return value;
}

/// `value` as its readers get it: after the quantizer, if nothing else reads it.
std::string afterRounding(const Graph& graph, const GraphIndex& index, const std::string& value)
{
    const std::optional<GraphIndex::Use> use = index.soleUse(value);
    if (!use || graph.nodes[use->node].op != "QuantizeLinear")
        return value;
    for (const GraphIndex::Use next : index.uses(graph.nodes[use->node].output())) {
        if (graph.nodes[next.node].op == "DequantizeLinear")
            return graph.nodes[next.node].output();
    }
    return value;
}

const Node* soleReader(const Graph& graph, const GraphIndex& index, const std::string& value)
{
    const std::optional<GraphIndex::Use> use = index.soleUse(value);
    return use ? &graph.nodes[use->node] : nullptr;
}

/// The cosine between the two, over the first elements of the stored one and channel by channel, so
/// that a gain per channel does not matter.
double likeness(const LayerWeight& weight, const QuantizedTensor& stored, bool isTransposed)
{
    const std::size_t count = std::min<std::size_t>(stored.codes.size(), 4096);
    const std::vector<std::int32_t> codes = unpackCodes(Tensor::view(
        stored.codes.dtype(), {static_cast<std::int64_t>(count)}, stored.codes.data()));
    const Grouping channels = Grouping::byChannel(
        weight.values.shape(), weight.values.rank() > 2 ? weight.axes.channel : std::nullopt);
    const auto columns =
        static_cast<std::size_t>(stored.codes.shape().empty() ? 1 : stored.codes.shape().back());
    std::map<std::size_t, std::array<double, 3>> sums;
    for (std::size_t i = 0; i < count; ++i) {
        const std::size_t place =
            isTransposed ? (i % columns * (stored.codes.size() / columns)) + (i / columns) : i;
        const double x = floatAt(weight.values, place);
        const double y = stored.params.codec().decode(
            codes[i], stored.params.of(stored.params.grouping.groupOf(i)));
        auto& [xy, xx, yy] = sums[channels.groupOf(place)];
        xy += x * y;
        xx += x * x;
        yy += y * y;
    }
    double total = 0;
    double counted = 0;
    for (const auto& [channel, sum] : sums) {
        const double norms = std::sqrt(sum[1] * sum[2]);
        total += norms > 0 ? std::abs(sum[0]) / norms : 0;
        counted += norms > 0 ? 1 : 0;
    }
    return counted > 0 ? total / counted : 0;
}

/// The gain per channel that brings the stored weight nearest to the float model's.
std::vector<double> fittedGains(const LayerWeight& weight, const QuantizedTensor& stored,
                                bool isTransposed)
{
    const Tensor values = isTransposed ? transpose(weight.values) : weight.values;
    const std::int64_t axis = weight.axes.channel.value_or(0);
    const Grouping channels = Grouping::perChannel(values.shape(), isTransposed ? 1 - axis : axis);
    const std::vector<std::int32_t> codes = unpackCodes(stored.codes);
    const Codec codec = stored.params.codec();
    std::vector<double> gains(channels.groupCount());
    std::vector<double> squares(gains.size());
    for (std::size_t i = 0; i < codes.size(); ++i) {
        const double restored =
            codec.decode(codes[i], stored.params.of(stored.params.grouping.groupOf(i)));
        gains[channels.groupOf(i)] += restored * floatAt(values, i);
        squares[channels.groupOf(i)] += restored * restored;
    }
    std::ranges::transform(gains, squares, gains.begin(), [](double product, double square) {
        return square > 0 ? product / square : 1;
    });
    return gains;
}

/// The layer's first weight, with the groups of a ConvTranspose joined only if `stored` has them
/// so.
LayerWeight arrangedAs(const StoredLayer& stored, const Model& model, const Layer& layer)
{
    const LayerWeight& weight = layer.weights.front();
    return stored.weight.codes.shape() == weight.values.shape() ? weight
                                                                : asInGraph(weight, model.index());
}

/// The best of `candidates` for a weight of the operator `op`, and whether it is transposed.
std::pair<std::vector<StoredLayer>::iterator, bool> bestMatch(
    const Model& model, const Layer& layer, const std::string& op,
    std::vector<StoredLayer>& candidates, const std::function<bool(const StoredLayer&)>& isAsDeep)
{
    constexpr double leastLikeness = 0.7;
    constexpr double beyondDoubt = 1.9;
    std::pair best(candidates.end(), false);
    double bestScore = 0;
    for (auto stored = candidates.begin(); stored != candidates.end() && bestScore < beyondDoubt;
         ++stored) {
        if (stored->op != op)
            continue;
        const LayerWeight weight = arrangedAs(*stored, model, layer);
        const Shape& shape = weight.values.shape();
        for (const bool turned : {false, true}) {
            if ((turned && shape.size() != 2)
                || stored->weight.codes.shape() != (turned ? Shape{shape[1], shape[0]} : shape))
                continue;
            const double alike = likeness(weight, stored->weight, turned);
            const double score = alike + (isAsDeep(*stored) ? 1 : 0);
            if (alike > leastLikeness && score > bestScore) {
                bestScore = score;
                best = {stored, turned};
            }
        }
    }
    return best;
}

} // namespace

Audit::Audit(std::shared_ptr<const Model> model, GraphFile quantized)
    : m_model(std::move(model))
    , m_file(std::move(quantized))
    , m_matches(m_model->layers().size())
    , m_probes(m_matches.size())
{
    requireSameInterface(*m_model, m_file);
    makeValueNamesUnique(m_file.graph);
    const ExpandedWeights expanded = findExpandedWeights(m_file.graph);
    normalize(m_file);
    matchLayers(expanded);
    const GraphIndex index(m_file.graph);
    const std::size_t mainNodes = m_file.graph.nodes.size();
    NamePool names(m_file.graph);
    for (std::size_t i = 0; i < m_matches.size(); ++i) {
        const Layer& layer = m_model->layers()[i];
        const std::optional<Match>& match = m_matches[i];
        // A name that has survived reaches further, and also covers layers that were left in float.
        const std::optional<std::size_t> named = index.producer(layer.output);
        if (named && !layer.isNested && (!match || *named >= match->stored.node))
            m_probes[i] = {layer.output, afterRounding(m_file.graph, index, layer.output)};
        else if (match && !layer.isNested && match->stored.node < mainNodes
                 && !match->stored.result.empty())
            m_probes[i] = probeByStructure(layer, *match, index, names);
    }
}

void Audit::matchLayers(const ExpandedWeights& expanded)
{
    const Graph graph = flattened(m_file.graph);
    const GraphIndex index(graph);
    const Graph floatGraph = flattened(m_model->graph());
    const GraphIndex floatIndex(floatGraph);
    const std::vector<std::size_t> floatDepths = depthsOf(floatGraph, floatIndex);
    const std::vector<std::size_t> depths = depthsOf(graph, index);
    std::vector<StoredLayer> unmatched = findStoredLayers(graph, index, expanded);
    m_saturating = std::ranges::count_if(unmatched, std::bind_front(maySaturate, std::cref(graph)));
    for (std::size_t i = 0; i < m_matches.size(); ++i) {
        const Layer& layer = m_model->layers()[i];
        if (layer.weights.empty())
            continue;
        const std::size_t place = floatIndex.producer(layer.result).value_or(layer.node);
        const auto isAsDeep = [&](const StoredLayer& stored) {
            return depths[stored.node] == floatDepths[place];
        };
        const auto [best, isTransposed] = bestMatch(
            *m_model, layer, floatOperatorOf(floatGraph.nodes[place]), unmatched, isAsDeep);
        if (best == unmatched.end())
            continue;
        Match match{std::move(*best), isTransposed, {}};
        unmatched.erase(best);
        const Node* next = soleReader(
            graph, index,
            past(graph, index, match.stored.result, {"QuantizeLinear", "DequantizeLinear"}));
        const Node* nextInFloat = soleReader(floatGraph, floatIndex, layer.result);
        if (next != nullptr && next->is("BatchNormalization")
            && (nextInFloat == nullptr || nextInFloat->op != next->op)) {
            match.gains = batchNormGains(*next, index);
            // The normalization's own constants may have been quantized too.
            if (match.gains.empty())
                match.gains = fittedGains(arrangedAs(match.stored, *m_model, layer),
                                          match.stored.weight, isTransposed);
        }
        m_matches[i] = std::move(match);
    }
    matchRewritten(graph, unmatched);
}

/// A rewritten weight may be nothing like the float one, so here the node's name has to tell.
void Audit::matchRewritten(const Graph& graph, const std::vector<StoredLayer>& unmatched)
{
    constexpr double beyondRewriting = 0.9995;
    for (std::size_t i = 0; i < m_matches.size(); ++i) {
        const Layer& layer = m_model->layers()[i];
        std::optional<Match>& match = m_matches[i];
        if (layer.weights.empty() || !operatorOf(layer).isProduct()
            || layer.weights.front().values.rank() != 2 || (match && !match->gains.empty()))
            continue;
        const LayerWeight& weight = layer.weights.front();
        const auto named = std::ranges::find_if(unmatched, [&](const StoredLayer& stored) {
            const std::string& name = graph.nodes[stored.node].name;
            return name == layer.id || name.starts_with(layer.id + "_quant");
        });
        if (match ? likeness(weight, match->stored.weight, match->isTransposed) > beyondRewriting
                  : named == unmatched.end())
            continue;
        const StoredLayer stored = match ? match->stored : *named;
        for (const bool turned : {false, true}) {
            const Tensor values = turned ? transpose(weight.values) : weight.values;
            if (values.shape() != stored.weight.codes.shape())
                continue;
            const auto axis = static_cast<std::size_t>(weight.axes.reduction);
            if (const std::optional<RewrittenWeight> found =
                    findRewriting(values, turned ? 1 - axis : axis, stored.weight)) {
                match = {stored, turned, {}, found->values, found->isRotated};
                break;
            }
        }
    }
}

Audit::Probe Audit::probeByStructure(const Layer& layer, const Match& match,
                                     const GraphIndex& index, NamePool& names)
{
    Graph& graph = m_file.graph;
    const StoredLayer& stored = match.stored;
    const Node& floatNode = m_model->graph().nodes[layer.node];
    Probe probe{layer.result, stored.result};
    const auto next = [&] {
        return soleReader(
            graph, index,
            past(graph, index, probe.inQuantized, {"QuantizeLinear", "DequantizeLinear"}));
    };
    const auto stepPast = [&](std::string_view op) {
        if (const Node* node = next(); node != nullptr && node->is(op))
            probe.inQuantized = node->output();
    };
    // These have no bias of their own.
    if (const std::string& op = graph.nodes[stored.node].op;
        (op.find("Integer") != std::string::npos || op == "MatMulNBits")
        && !floatNode.input(2).empty())
        stepPast("Add");
    if (!match.gains.empty())
        stepPast("BatchNormalization");
    // A quantizer may have taken the place of the Relu or Clip after the layer.
    if (const Node* clamp = soleReader(m_model->graph(), m_model->index(), layer.result);
        clamp != nullptr && operatorOf(*clamp).clamps) {
        probe.inFloat = clamp->output();
        stepPast(clamp->op);
    }
    if (probe.inQuantized != stored.result || stored.resultParams.empty())
        return {probe.inFloat, afterRounding(graph, index, probe.inQuantized)};
    probe.inQuantized = names.fresh(stored.result + "_probe");
    graph.nodes.push_back({"DequantizeLinear",
                           {stored.result, stored.resultParams[0], stored.resultParams[1]},
                           {probe.inQuantized}});
    return probe;
}

const StoredLayer* Audit::stored(std::size_t layer) const
{
    const std::optional<Match>& match = m_matches.at(layer);
    return match ? &match->stored : nullptr;
}

std::string_view Audit::rewriting(std::size_t layer) const
{
    const std::optional<Match>& match = m_matches.at(layer);
    if (!match || match->rewritten.size() == 0)
        return {};
    return match->isRotated ? "rotated" : "rescaled";
}

std::vector<std::string> Audit::unmatched() const
{
    std::vector<std::string> ids;
    for (std::size_t i = 0; i < m_matches.size(); ++i) {
        if (const Layer& layer = m_model->layers()[i];
            !m_matches[i] && !blocksOf(i) && !layer.weights.empty())
            ids.push_back(layer.id);
    }
    return ids;
}

PartAnalysis Audit::analyzeInput(std::size_t layer, const Calibration* calibration, Detail detail,
                                 const Backend& backend) const
{
    const std::vector<LayerActivation>& inputs = m_model->layers().at(layer).activations;
    const StoredLayer* found = stored(layer);
    if (found == nullptr || !found->input || inputs.empty())
        return {.absence = "The quantized file has no fixed scale for this layer's input."};
    if (!rewriting(layer).empty())
        return {.absence =
                    concat("The quantized file has ", rewriting(layer),
                           " this input, so the float model's values do not show its error.")};
    const std::string& name = inputs.front().name;
    const ActivationSummary* summary = calibration != nullptr ? calibration->find(name) : nullptr;
    if (whyNotQuantizable(summary, {}))
        return {name, std::nullopt, "There are no finite values of this input to go by.",
                calibration == nullptr};
    return {name, analyzeStored(*summary, *found->input, detail, backend), {}};
}

LayerAnalysis Audit::analyze(std::size_t layer, Detail detail) const
{
    LayerAnalysis result;
    result.parts.fill(
        {.absence = "Of a quantized file, only each layer's first weight and input are shown."});
    result[Part::Output].name = m_model->layers().at(layer).output;
    if (const std::optional<QuantizedTensor> blocks = blocksOf(layer)) {
        const LayerWeight& weight = m_model->layers()[layer].weights.front();
        result.schemes.weights = schemeOf(blocks->params.format);
        result[Part::Weight] = {
            weight.name, analyzeBlocks(weight.values, weight.axes.channel, *blocks, detail), {}};
        return result;
    }
    const std::optional<Match>& match = m_matches[layer];
    if (!match) {
        result[Part::Weight].absence =
            "The quantized file has no quantized weight that matches this layer.";
        return result;
    }
    const LayerWeight weight = arrangedAs(match->stored, *m_model, m_model->layers()[layer]);
    std::optional<std::int64_t> channelAxis = weight.axes.channel;
    if (match->isTransposed && channelAxis)
        channelAxis = 1 - *channelAxis;
    Tensor values = match->rewritten;
    if (values.size() == 0)
        values = match->isTransposed ? transpose(weight.values) : weight.values;
    const TensorAnalysis analysis =
        analyzeStored(values, channelAxis, match->stored.weight, match->gains, detail);
    result.schemes.weights = analysis.scheme;
    result[Part::Weight] = {weight.name, analysis, {}};
    return result;
}

void requireSameInterface(const Model& model, const GraphFile& candidate)
{
    std::set<std::string> inputs = namesOf(candidate.graph.inputs);
    for (const NamedTensor& initializer : candidate.graph.initializers)
        inputs.erase(inQuotes(initializer.name));
    const auto require = [](bool holds, const char* kind, const std::set<std::string>& found,
                            const std::set<std::string>& wanted) {
        if (!holds)
            throw badInput("its ", kind, " are ", listOf({found.begin(), found.end()}),
                           ", but the float model's are ", listOf({wanted.begin(), wanted.end()}),
                           '.');
    };
    const std::set<std::string> wantedInputs = namesOf(model.graph().inputs);
    require(inputs == wantedInputs, "inputs", inputs, wantedInputs);
    const std::set<std::string> outputs = namesOf(candidate.graph.outputs);
    const std::set<std::string> wantedOutputs = namesOf(model.graph().outputs);
    require(std::ranges::includes(outputs, wantedOutputs), "outputs", outputs, wantedOutputs);
}

} // namespace quantscope
