#include "engine/plan/result_quantizers.h"

#include "engine/model/operators.h"

namespace quantscope {
namespace {

bool hasNoFloatResult(const Layer& layer, const LayerPlan& plan)
{
    return traitsOf(plan.form).readsCodes && fixedIntegerScheme(plan)
        && kindOf(layer) != LayerKind::Gemm;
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
    if (!params)
        return;
    params->params.codes = fullCodeRange(params->params.format);
    for (const std::string& value : outlet.values)
        plan.coded.emplace(value, *params);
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
