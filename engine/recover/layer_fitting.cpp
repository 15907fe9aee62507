#include "engine/recover/layer_fitting.h"

#include "engine/export/model_export.h"
#include "engine/plan/edges.h"
#include "engine/recover/layer_fitter.h"

#include <algorithm>

namespace quantscope {
namespace {

/// For the sampled inputs of one pass over the data, unless a single layer needs more.
constexpr std::size_t passBytes = std::size_t{256} << 20U;

using Places = std::vector<std::size_t>;

/// The layers with quantized weights that can be fitted. The others get their notes.
Places served(const FittingInput& input, LayerFits& fits)
{
    Places result;
    for (std::size_t place = 0; place < input.plan.layers.size(); ++place) {
        if (!input.plan.layers[place].quantizesWeights())
            continue;
        if (std::optional<LayerFit> refusal = refusalToFit(input, place))
            fits[place] = *std::move(refusal);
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

/// No layer comes before one that feeds it.
std::vector<Places> turnsOf(const Model& model, const Places& layers)
{
    const Places depths = depthsOf(model, layers);
    std::vector<Places> turns(std::ranges::max(depths));
    for (std::size_t i = 0; i < layers.size(); ++i)
        turns[depths[i] - 1].push_back(layers[i]);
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

/// With float weights in the layers that are yet to be fitted. It computes what the export does, in
/// plain operators.
GraphFile modelToFit(const FittingInput& input, const LayerFits& fits)
{
    Plan plan = input.plan;
    plan.destination.form = Form::Qdq;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        LayerPlan& layer = plan.layers[i];
        // The rounding inside a kernel has no spelling in plain operators, and is slight.
        if (traitsOf(layer.form).roundsInKernel)
            std::ranges::fill(layer.inputs, std::nullopt);
        layer.hiddenInput.reset();
        layer.lookup = TableLookup::None;
        layer.form = Form::Qdq;
        layer.arithmetic = Arithmetic::Float;
        layer.saturation = Saturation::None;
        layer.bias.clear();
        if (!fits.contains(i))
            std::ranges::fill(layer.weights, std::nullopt);
    }
    wireEdges({input.model, {}, input.backend}, plan);
    return buildQuantizedModel(input.model, plan, BuildFor::Emulation, input.backend,
                               quietly(input.job))
        .file;
}

/// In percent, by place. A third of it is the same for all
/// layers, and the rest goes by their Hessians, as measured on ResNet-18.
std::map<std::size_t, double> sharesOfWork(const Model& model, const Places& layers)
{
    std::map<std::size_t, double> shares;
    double total = 0;
    for (const std::size_t place : layers)
        total += shares[place] = static_cast<double>(sampleBytes({model, model.layers()[place]}));
    for (auto& [place, share] : shares)
        share = (100 / 3.0 / static_cast<double>(layers.size()))
            + (200 / 3.0 * share / std::max(total, 1.0));
    return shares;
}

LayerFits fitAll(const FittingInput& input, bool isInTurn)
{
    LayerFits fits;
    const Places layers = served(input, fits);
    if (layers.empty())
        return fits;
    input.job.report("Fitting the layers", 0, 100);
    InputSampler sampler(input.runtime, input.model,
                         isInTurn ? std::optional(modelToFit(input, fits)) : std::nullopt, layers,
                         input.source, input.job);
    const std::map<std::size_t, double> shares = sharesOfWork(input.model, layers);
    double done = 0;
    for (const Places& turn : turnsOf(input.model, layers)) {
        for (const Places& pass : passesOf(input.model, turn)) {
            std::vector<InputSample> samples = sampler.sample(pass, input.job);
            for (std::size_t i = 0; i < pass.size(); ++i) {
                input.job.report("Fitting the layers", static_cast<std::size_t>(done), 100);
                done += shares.at(pass[i]);
                auto [fit, weight] = fitLayer(input, pass[i], std::move(samples[i]));
                sampler.settle(pass[i], weight,
                               fit.fitted ? fit.fitted->biasShift : std::vector<float>());
                fits[pass[i]] = std::move(fit);
            }
        }
    }
    return fits;
}

} // namespace

LayerFits fitInTurn(const FittingInput& input)
{
    return fitAll(input, true);
}

LayerFits fitApart(const FittingInput& input)
{
    return fitAll(input, false);
}

} // namespace quantscope
