#include "engine/targets/ort/saturation.h"

#include "engine/model/operators.h"
#include "engine/plan/explanations.h"
#include "engine/runtime/saturation_probe.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Two inputs of at most this code cannot saturate: 2 * 128 * 127 < 2^15.
constexpr std::int32_t halfOfCodes = 128;

/// A single high code among low ones does not saturate either. Guarding the layers below this share
/// gained under 0.1 dB on each of four trained models.
constexpr double harmlessShare = 0.01;

/// Its kernel widens to 16 bits before it multiplies.
bool isDepthwise(const Node& node, const Shape& weight)
{
    const auto groups = node.attributeOr<std::int64_t>("group", 1);
    return operatorOf(node).kind == LayerKind::Convolution && groups > 1 && groups == weight[0]
        && weight[1] == 1;
}

double shareOfHighCodes(const ValueSummary& values, const QuantParams& params)
{
    double high = 0;
    double all = 0;
    for (const ValueSummary::Bin& bin : values.bins()) {
        all += static_cast<double>(bin.count);
        // ONNX Runtime shifts int8 activations to uint8.
        if (quantizeValue(bin.upper, params[0], params.codes) - fullCodeRange(params.format).lowest
            > halfOfCodes)
            high += static_cast<double>(bin.count);
    }
    return high / all;
}

/// Whether `value`, or one whose codes it may be given, has several readers.
bool isShared(const Model& model, const std::string& value)
{
    if (!model.index().soleUse(value))
        return true;
    const std::optional<std::size_t> at = model.index().producer(value);
    return at && commutesWithRounding(model.graph().nodes[*at])
        && isShared(model, model.graph().nodes[*at].input(0));
}

/// The codes of the second operand, if they reach the kernel as int8. ONNX Runtime shifts an
/// activation to uint8 by itself where it has a single reader.
std::optional<CodeRange> signedOperandCodes(const Model& model, const Layer& layer,
                                            const LayerPlan& plan)
{
    if (layer.weights.empty()) {
        const Scheme& scheme = plan.asked.activations;
        if (scheme.format != Format::Int8 || !isShared(model, layer.activations.back().name))
            return std::nullopt;
        return codeRangeOf(scheme, Role::Activation);
    }
    if (plan.asked.weights.format != Format::Int8
        || isDepthwise(model.nodeOf(layer), layer.weights.front().values.shape()))
        return std::nullopt;
    return codeRangeOf(plan.asked.weights, Role::Weight);
}

bool mightSaturate(const Model& model, const Layer& layer, const LayerPlan& plan,
                   const Calibration& calibration)
{
    const std::optional<CodeRange> codes = plan.arithmetic == Arithmetic::Integer
        ? signedOperandCodes(model, layer, plan)
        : std::nullopt;
    if (!codes)
        return false;
    const std::optional<ActivationParams>& input = plan.firstInput();
    // Only the optimizer turns int8 activations into uint8.
    if (!input || (codes->lowest >= -halfOfCodes / 2 && codes->highest <= halfOfCodes / 2)
        || (traitsOf(plan.form).readsCodes && input->params.format == Format::Int8
            && !input->scheme.dynamic))
        return false;
    if (input->scheme.dynamic)
        return true;
    const ActivationSummary* summary = calibration.find(layer.activations.front().name);
    return summary == nullptr || shareOfHighCodes(summary->values(), input->params) > harmlessShare;
}

/// The values from which the layer's codes are made, or null if they could not be guarded. A
/// transposed copy of a table counts as that table.
const Tensor* sourceOfCodes(const Model& model, const Layer& layer, const LayerPlan& plan)
{
    if (layer.weights.size() != 1 || !plan.quantizesWeights()
        || plan.asked.weights.format != Format::Int8)
        return nullptr;
    const std::string& name = layer.weights.front().name;
    const auto tied = model.tiedWeights().find(name);
    return model.index().constant(tied != model.tiedWeights().end() ? tied->second : name);
}

/// Whether `other` can read the codes that `guarded` has of the same values.
bool canShareCodes(const LayerPlan& guarded, const LayerPlan& other)
{
    return other.asked.weights == guarded.asked.weights
        && (other.arithmetic != Arithmetic::Integer
            || (other.form == guarded.form
                && other.asked.activations == guarded.asked.activations));
}

/// A weight would be stored twice, as uint8 and as int8, unless all its readers are guarded.
void guardOtherReaders(const Model& model, Plan& plan)
{
    struct Reader {
        std::string_view bytes;
        LayerPlan* plan;
    };
    constexpr std::size_t keyBytes = 256;
    std::unordered_multimap<std::string_view, Reader> guarded;
    std::vector<Reader> others;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const Tensor* values = sourceOfCodes(model, model.layers()[i], plan.layers[i]);
        if (values == nullptr)
            continue;
        const Reader reader{{static_cast<const char*>(values->data()), values->byteSize()},
                            &plan.layers[i]};
        if (reader.plan->saturation == Saturation::Guarded)
            guarded.emplace(reader.bytes.substr(0, keyBytes), reader);
        else
            others.push_back(reader);
    }
    for (const Reader& other : others) {
        const auto [first, end] = guarded.equal_range(other.bytes.substr(0, keyBytes));
        if (std::any_of(first, end, [&](const auto& entry) {
                const auto& [bytes, own] = entry.second;
                return canShareCodes(*own, *other.plan)
                    && (bytes.data() == other.bytes.data() || bytes == other.bytes);
            }))
            other.plan->saturation = Saturation::Guarded;
    }
}

} // namespace

void guardAgainstSaturation(const PassInput& input, Plan& plan)
{
    const TargetCpu cpu = plan.destination.cpu;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        if (!mightSaturate(input.model, input.model.layers()[i], plan.layers[i], input.calibration))
            continue;
        const bool guards =
            cpu == TargetCpu::Any || (cpu == TargetCpu::This && byteProductsSaturateHere());
        plan.layers[i].saturation = guards ? Saturation::Guarded : Saturation::Possible;
    }
    if (std::ranges::count(plan.layers, Saturation::Guarded, &LayerPlan::saturation) > 0)
        guardOtherReaders(input.model, plan);
}

void warnOfSaturation(const PassInput& /*input*/, Plan& plan)
{
    for (const bool isComputed : {false, true}) {
        const char* operands = isComputed ? "The int8 second inputs of " : "The int8 weights of ";
        const auto has = [&](Saturation saturation, std::size_t i) {
            return plan.layers[i].saturation == saturation
                && plan.layers[i].weights.empty() == isComputed;
        };
        warnOfLayers(
            plan, operands,
            " would saturate ONNX Runtime's kernels on x86 CPUs without VNNI. To prevent that they "
            "are stored as uint8, with the same values.",
            std::bind_front(has, Saturation::Guarded));
        warnOfLayers(plan, operands,
                     " would saturate ONNX Runtime's kernels on x86 CPUs without VNNI. If the "
                     "model is to run "
                     "on those, set the target CPU to 'any'.",
                     std::bind_front(has, Saturation::Possible));
    }
}

} // namespace quantscope
