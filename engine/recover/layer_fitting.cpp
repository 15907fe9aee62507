#include "engine/recover/layer_fitting.h"

#include "engine/base/parallel.h"
#include "engine/export/model_export.h"
#include "engine/plan/edges.h"
#include "engine/recover/layer_fitter.h"

#include <algorithm>

namespace quantscope {
namespace {

/// For the sampled inputs of one pass over the data, unless a single layer needs more.
constexpr std::size_t passBytes = std::size_t{256} << 20U;

/// Each turn takes a pass, so in a deeper model several layers in a row share one.
constexpr std::size_t maxTurns = 24;

using Places = std::vector<std::size_t>;

/// The layers with quantized weights that can be fitted. The others get their notes.
Places served(const FittingInput& input, LayerFits& fits)
{
    Places result;
    for (std::size_t place = 0; place < input.plan.layers.size(); ++place) {
        if (!input.plan.layers[place].quantizesWeights())
            continue;
        const Layer& layer = input.model.layers()[place];
        if (const std::optional<std::string> reason = whyNoMatrix(input.model, layer))
            fits[place] = leftAlone(layer, input.steps, *reason);
        else
            result.push_back(place);
    }
    return result;
}

/// For each of `layers`, the most of them on any way from the inputs up to its result.
Places depthsOf(const Model& model, const Places& layers)
{
    const std::vector<Node>& nodes = model.graph().nodes;
    Places depths(nodes.size());
    for (const std::size_t place : layers)
        depths[model.layers()[place].node] = 1;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        std::vector<std::string> read = capturedNames(nodes[i]);
        read.insert(read.end(), nodes[i].inputs.begin(), nodes[i].inputs.end());
        std::size_t before = 0;
        for (const std::string& name : read) {
            if (const std::optional<std::size_t> from = model.index().producer(name))
                before = std::max(before, depths[*from]);
        }
        depths[i] += before;
    }
    Places result;
    for (const std::size_t place : layers)
        result.push_back(depths[model.layers()[place].node]);
    return result;
}

/// No layer comes before one that feeds it. The deepest have the last turn to themselves.
std::vector<Places> turnsOf(const Model& model, const Places& layers)
{
    const Places depths = depthsOf(model, layers);
    const std::size_t deepest = depths.empty() ? 1 : std::ranges::max(depths);
    const std::size_t stride = divideRoundingUp(deepest, maxTurns);
    std::vector<Places> turns(divideRoundingUp(deepest - 1, stride) + 1);
    for (std::size_t i = 0; i < layers.size(); ++i)
        turns[turns.size() - 1 - divideRoundingUp(deepest - depths[i], stride)].push_back(
            layers[i]);
    return turns;
}

std::vector<Places> passesOf(const Model& model, const Places& layers)
{
    std::vector<Places> passes;
    std::size_t bytes = 0;
    for (const std::size_t place : layers) {
        const std::size_t own = sampleBytes({model, model.layers()[place]});
        if (passes.empty() || bytes + own > passBytes) {
            passes.emplace_back();
            bytes = 0;
        }
        passes.back().push_back(place);
        bytes += own;
    }
    return passes;
}

/// With the fits so far, and float weights in the layers that have none yet: no layer must make up
/// for an error that is about to go. It computes what the export does, in plain operators.
GraphFile modelSoFar(const FittingInput& input, const LayerFits& fits)
{
    Plan plan = input.plan;
    plan.destination.form = Form::Qdq;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        LayerPlan& layer = plan.layers[i];
        // The rounding inside a kernel has no spelling in plain operators, and is slight.
        if (layer.form == Form::NBits)
            std::ranges::fill(layer.inputs, std::nullopt);
        layer.hiddenInput.reset();
        layer.lookup = TableLookup::None;
        layer.form = Form::Qdq;
        layer.arithmetic = Arithmetic::Float;
        layer.saturation = Saturation::None;
        layer.bias.clear();
        if (const auto found = fits.find(i); found != fits.end())
            layer.recovered = found->second.fitted;
        else
            std::ranges::fill(layer.weights, std::nullopt);
    }
    wireEdges({input.model, {}, input.backend}, plan);
    return buildQuantizedModel(input.model, plan, Lowering::Emulated, input.backend,
                               quietly(input.job))
        .file;
}

void fitAll(const FittingInput& input, const std::vector<Places>& turns, bool isInTurn,
            LayerFits& fits)
{
    std::size_t total = 0;
    for (const Places& turn : turns)
        total += turn.size();
    std::size_t done = 0;
    for (const Places& turn : turns) {
        for (const Places& pass : passesOf(input.model, turn)) {
            input.job.report("Fitting the layers", done, total);
            std::vector<InputSample> samples = sampleInputs(
                input.model, isInTurn ? std::optional(modelSoFar(input, fits)) : std::nullopt, pass,
                input.source, quietly(input.job));
            for (std::size_t i = 0; i < pass.size(); ++i) {
                input.job.report("Fitting the layers", done++, total);
                fits[pass[i]] = fitLayer(input, pass[i], std::move(samples[i]));
            }
        }
    }
}

} // namespace

LayerFits fitInTurn(const FittingInput& input)
{
    LayerFits fits;
    fitAll(input, turnsOf(input.model, served(input, fits)), true, fits);
    return fits;
}

LayerFits fitApart(const FittingInput& input)
{
    LayerFits fits;
    fitAll(input, {served(input, fits)}, false, fits);
    return fits;
}

} // namespace quantscope
