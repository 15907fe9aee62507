#include "engine/plan/result_quantizers.h"

#include "engine/model/operators.h"

#include <algorithm>

namespace quantscope {
namespace {

bool hasNoFloatResult(const Layer& layer, const LayerPlan& plan)
{
    return traitsOf(plan.form).readsCodes && fixedIntegerScheme(plan)
        && kindOf(layer) != LayerKind::Gemm;
}

void markCoded(const Outlet& outlet, ActivationParams params, Plan& plan)
{
    params.params.codes = fullCodeRange(params.params.format);
    for (const std::string& value : outlet.values)
        plan.coded.emplace(value, params);
}

} // namespace

std::optional<Scheme> fixedIntegerScheme(const LayerPlan& layer)
{
    if (layer.arithmetic != Arithmetic::Integer || layer.asked.activations.dynamic)
        return std::nullopt;
    return layer.asked.activations;
}

std::optional<ActivationParams> resultParams(const PassInput& input, const std::string& value,
                                             Scheme scheme)
{
    scheme.granularity = Granularity::Tensor;
    const ActivationSummary* summary = input.calibration.find(value);
    if (whyNotQuantizable(summary, scheme))
        return std::nullopt;
    // A fixed range was meant for the layer's input.
    if (scheme.method == RangeMethod::Fixed || scheme.method == RangeMethod::Clip)
        scheme.method = RangeMethod::MinMax;
    return chooseActivationParams(*summary, scheme, input.backend);
}

void quantizeOutlet(const PassInput& input, const Outlet& outlet,
                    std::optional<ActivationParams> params, Plan& plan)
{
    if (plan.ruleFor(outlet.end()))
        return;
    if (const std::optional<std::size_t> place = input.model.layerAt(outlet.node);
        place && hasNoFloatResult(input.model.layers()[*place], plan.layers[*place])) {
        LayerPlan& layer = plan.layers[*place];
        if (!params || params->params.format != layer.asked.activations.format)
            params = resultParams(input, outlet.end(), layer.asked.activations);
        if (!params) {
            layer.form = Form::Qdq;
            layer.notes.emplace_back(
                "its result has no finite range, so it is written with DequantizeLinear");
        }
    }
    if (params)
        markCoded(outlet, *params, plan);
}

void quantizeRuledResults(const PassInput& input, Plan& plan)
{
    const Model& model = input.model;
    if (std::ranges::all_of(plan.layers,
                            [](const LayerPlan& layer) { return layer.asked.values.empty(); }))
        return;
    const auto runsOnCodes = [](const Node& node) { return operatorOf(node).runsOnCodes; };
    for (const Outlet& outlet :
         traceOutlets(model.graph(), model.index(), model.layers(), runsOnCodes)) {
        const std::string& value = outlet.end();
        const std::optional<Scheme> scheme = plan.ruleFor(value);
        if (!scheme)
            continue;
        const ActivationSummary* summary = input.calibration.find(value);
        const bool fits = !scheme->isNone() && !scheme->dynamic && scheme->laterStages.empty()
            && scheme->granularity == Granularity::Tensor && !whyNotQuantizable(summary, *scheme);
        if (fits)
            markCoded(outlet, chooseActivationParams(*summary, *scheme, input.backend), plan);
        else if (!scheme->isNone() && std::ranges::none_of(model.layers(), [&](const Layer& layer) {
                     return layer.reads(value);
                 }))
            throw badInput("The result ", inQuotes(value), " cannot be quantized as ",
                           inQuotes(toString(*scheme, Role::Activation)),
                           ": a result takes one fixed scale, and needs a finite range.");
        const std::optional<std::size_t> place = model.layerAt(outlet.node);
        if (!place || !hasNoFloatResult(model.layers()[*place], plan.layers[*place]))
            continue;
        if (LayerPlan& layer = plan.layers[*place];
            !fits || scheme->format != layer.asked.activations.format) {
            layer.form = Form::Qdq;
            layer.notes.emplace_back(
                "a rule sets its result apart, so it is written with DequantizeLinear");
        }
    }
}

void quantizeRequiredResults(const PassInput& input, Plan& plan)
{
    const Model& model = input.model;
    for (const Layer& layer : model.layers()) {
        if (!layer.isNested)
            quantizeOutlet(input, outletOf(model.graph(), model.index(), layer.node), std::nullopt,
                           plan);
    }
}

} // namespace quantscope
