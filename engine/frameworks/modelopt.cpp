#include "engine/frameworks/modelopt.h"

#include "engine/frameworks/given_scales.h"
#include "engine/quant/range_methods.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <numeric>

namespace quantscope::modelopt {
namespace {

void requireSound(const std::vector<float>& values)
{
    for (const float amax : values) {
        if (!std::isfinite(amax) || amax < 0)
            throw badInput("An amax is ", amax, "; each must be finite and not negative.");
    }
}

void requireSound(const QuantizerState& state)
{
    const QuantizerConfig& config = state.config;
    if (!config.isFp8 && (config.bits < 2 || config.bits > 16))
        throw badInput("'bits' is ", config.bits, ", and must be from 2 to 16.");
    if (config.isFp8 && config.isUnsigned)
        throw badInput("FP8 cannot be unsigned.");
    if (config.blockSize < 0 || (config.blockSize > 0 && !config.axes.empty()))
        throw badInput("'blockSize' must be positive, and cannot be given together with 'axes'.");
    if (const float constant = config.constantAmax.value_or(1);
        !std::isfinite(constant) || constant <= 0)
        throw badInput("The constant amax is ", constant, ", and must be finite and positive.");
    requireSound(state.amax);
    if (!state.preQuantScale.empty()
        && state.preQuantScale.size() != elementCount(state.preQuantShape))
        throw badInput("The pre-quantization scale does not fill ", toString(state.preQuantShape),
                       '.');
}

std::vector<float> amaxOf(const GroupRanges& ranges)
{
    if (ranges.hasNonFinite)
        throw badInput("The input holds NaN or infinity, so it has no amax.");
    std::vector<float> amax(ranges.size());
    for (std::size_t group = 0; group < amax.size(); ++group)
        amax[group] = ranges[group].withZero().amax();
    return amax;
}

} // namespace

/// Brings the axes that are kept side by side, so that a Grouping can describe them.
class TensorQuantizer::Layout {
public:
    Layout(const QuantizerConfig& config, const Shape& shape)
        : m_order(shape.size())
        , m_grouping(Grouping::perTensor(shape))
    {
        std::iota(m_order.begin(), m_order.end(), 0);
        if (config.blockSize > 0) {
            m_grouping = Grouping::perBlock(shape, config.blockAxis, config.blockSize);
        } else if (config.axes.size() == 1) {
            m_grouping = Grouping::perChannel(shape, config.axes.front());
        } else if (!config.axes.empty()) {
            std::vector<bool> isKept(shape.size());
            for (const std::int64_t axis : config.axes)
                isKept[resolveAxis(axis, shape.size())] = true;
            std::ranges::stable_partition(m_order, [&](std::int64_t axis) { return isKept[axis]; });
            Shape matrix{1, 1};
            for (std::size_t axis = 0; axis < shape.size(); ++axis)
                matrix[isKept[axis] ? 0 : 1] *= shape[axis];
            m_grouping = Grouping::perChannel(matrix, 0);
        }
    }

    [[nodiscard]] const Grouping& grouping() const { return m_grouping; }

    [[nodiscard]] Tensor arrange(const Tensor& tensor) const
    {
        return std::ranges::is_sorted(m_order) ? tensor : transpose(tensor, m_order);
    }

    [[nodiscard]] Tensor putBack(const Tensor& arranged) const
    {
        std::vector<std::int64_t> inverse(m_order.size());
        for (std::size_t i = 0; i < m_order.size(); ++i)
            inverse[m_order[i]] = static_cast<std::int64_t>(i);
        return std::ranges::is_sorted(m_order) ? arranged : transpose(arranged, inverse);
    }

private:
    std::vector<std::int64_t> m_order;
    Grouping m_grouping;
};

TensorQuantizer::TensorQuantizer(QuantizerConfig config, std::shared_ptr<const Backend> device)
    : m_state{std::move(config)}
    , m_device(std::move(device))
{
    requireSound(m_state);
    if (!m_device)
        throw badInput("A quantizer needs a device.");
}

float TensorQuantizer::maxBound() const
{
    return config().isFp8
        ? e4m3().max
        : static_cast<float>((1 << (config().bits - (config().isUnsigned ? 0 : 1))) - 1);
}

Scheme TensorQuantizer::scheme() const
{
    if (config().isFp8)
        return {.format = Format::Fp8E4M3};
    const auto bound = static_cast<std::int32_t>(maxBound());
    if (config().isUnsigned)
        return {.format = Format::UInt16,
                .symmetric = false,
                .codeUse = CodeUse::Custom,
                .customCodes = {0, bound}};
    return {.format = Format::Int16,
            .codeUse = CodeUse::Custom,
            .customCodes = {config().narrowRange ? -bound : -bound - 1, bound}};
}

std::vector<float> TensorQuantizer::amax() const
{
    const std::optional<float>& constant = config().constantAmax;
    return constant ? std::vector{*constant} : m_state.amax;
}

void TensorQuantizer::setAmax(std::vector<float> amax)
{
    if (amax.empty() || (!m_state.amax.empty() && amax.size() != m_state.amax.size()))
        throw badInput("The amax has ", countOf(m_state.amax.size(), "value"),
                       ", and cannot be set to ", amax.size(), " of them. Reset it first.");
    requireSound(amax);
    m_state.amax = std::move(amax);
}

void TensorQuantizer::resetAmax()
{
    m_state.amax.clear();
    m_collectedAmax.clear();
    m_collected = {};
}

void TensorQuantizer::setPreQuantScale(const Tensor& scale)
{
    if (!isFloating(scale.dtype()) || scale.size() == 0)
        throw badInput("The pre-quantization scale must hold floats.");
    m_state.preQuantScale = toVector<float>(scale);
    m_state.preQuantShape = scale.shape();
}

void TensorQuantizer::restore(QuantizerState state)
{
    requireSound(state);
    resetAmax();
    m_state = std::move(state);
}

Tensor TensorQuantizer::preScaled(const Tensor& input) const
{
    if (!isQuantizable(input.dtype()))
        throw badInput("The input is ", nameOf(input.dtype()),
                       ", and must be float32, float16 or bfloat16.");
    if (m_state.preQuantScale.empty() || input.size() == 0)
        return input;
    const Tensor factors = about("The pre-quantization scale", [&] {
        return broadcastTo(Tensor::from(m_state.preQuantShape, m_state.preQuantScale),
                           input.shape());
    });
    Tensor product = Tensor::allocate(DType::Float32, input.shape());
    std::ranges::transform(convert(input, DType::Float32).values<float>(), factors.values<float>(),
                           product.writable<float>().begin(), std::multiplies());
    return convert(product, input.dtype());
}

QuantParams TensorQuantizer::paramsFor(const Layout& layout, const Tensor& arranged,
                                       std::vector<float>& amax) const
{
    amax = this->amax();
    const Grouping grouping =
        amax.size() == 1 ? Grouping::perTensor(arranged.shape()) : layout.grouping();
    const GroupRanges found =
        amax.empty() || config().isUnsigned ? m_device->ranges(arranged, grouping) : GroupRanges();
    if (config().isUnsigned && found.overall().lower < 0)
        throw badInput("The input holds negative values, which an unsigned quantizer refuses.");
    if (amax.empty())
        amax = amaxOf(found);
    if (amax.size() != grouping.groupCount())
        throw badInput("The amax has ", countOf(amax.size(), "value"), ", but this input needs ",
                       grouping.groupCount(), '.');
    GroupRanges ranges(amax.size());
    for (std::size_t group = 0; group < amax.size(); ++group)
        ranges.set(group, {0, amax[group]});
    return Quantizer{
        scheme(), scaleRuleFor(scheme(), Role::Array), grouping, {}, Rounding::Multiply}
        .paramsFor(ranges);
}

Tensor TensorQuantizer::round(const Tensor& scaled) const
{
    if (scaled.size() == 0 || !m_state.isEnabled || !m_state.quantizes)
        return scaled;
    if (!config().backend.empty())
        return findBackend(config().backend)(scaled, *this);
    const Layout layout(config(), scaled.shape());
    const Tensor arranged = layout.arrange(scaled);
    std::vector<float> amax;
    const QuantizedTensor quantized =
        m_device->quantize(arranged, paramsFor(layout, arranged, amax));
    return layout.putBack(asFakeQuantized(arranged, m_device->dequantize(quantized)));
}

void TensorQuantizer::collect(const Tensor& scaled)
{
    const Layout layout(config(), scaled.shape());
    std::vector<float> amax = amaxOf(m_device->ranges(layout.arrange(scaled), layout.grouping()));
    if (!m_collectedAmax.empty() && m_collectedAmax.size() != amax.size())
        throw badInput("Earlier inputs gave ", m_collectedAmax.size(),
                       " values of amax, and this one gives ", amax.size(), '.');
    std::ranges::transform(m_collectedAmax, amax, amax.begin(), std::ranges::max);
    m_collectedAmax = std::move(amax);
    if (m_collectedAmax.size() == 1)
        m_device->summarize(scaled, m_collected);
}

Tensor TensorQuantizer::forward(const Tensor& input)
{
    const Tensor scaled = preScaled(input);
    if (m_state.isEnabled && m_state.calibrates && scaled.size() > 0)
        collect(scaled);
    return round(scaled);
}

Tensor TensorQuantizer::apply(const Tensor& input) const
{
    return round(preScaled(input));
}

Tensor TensorQuantizer::backward(const Tensor& input, const Tensor& gradient) const
{
    if (gradient.shape() != input.shape() || !isQuantizable(gradient.dtype()))
        throw badInput("The gradient is ", nameOf(gradient.dtype()), ' ',
                       toString(gradient.shape()), ", and must be floats of the input's shape, ",
                       toString(input.shape()), '.');
    if (config().passThroughBackward || !m_state.isEnabled || !m_state.quantizes
        || input.size() == 0)
        return preScaled(gradient);
    const Layout layout(config(), input.shape());
    const Tensor arranged = layout.arrange(preScaled(input));
    std::vector<float> amax;
    const Grouping grouping = paramsFor(layout, arranged, amax).grouping;
    std::vector<float> passed = toVector<float>(layout.arrange(gradient));
    for (std::size_t i = 0; i < passed.size(); ++i)
        passed[i] = std::abs(floatAt(arranged, i)) <= amax[grouping.groupOf(i)] ? passed[i] : 0;
    return preScaled(
        convert(layout.putBack(Tensor::from(arranged.shape(), passed)), gradient.dtype()));
}

void TensorQuantizer::loadCalibratedAmax(RangeMethod method, double percentile)
{
    if (m_collectedAmax.empty())
        throw badInput("Nothing has been collected. Turn calibration on, and pass inputs through.");
    if (method == RangeMethod::MinMax) {
        setAmax(m_collectedAmax);
        return;
    }
    if (m_collectedAmax.size() != 1 || method == RangeMethod::Fixed)
        throw badInput("Only the maximum is collected for each channel or block, and a fixed amax "
                       "is set, not loaded.");
    if (std::isnan(percentile) || percentile <= 0 || percentile > 100)
        throw badInput("The percentile is ", percentile, ", and must be above 0 and at most 100.");
    ScaleRule rule = scaleRuleFor(scheme(), Role::Array);
    rule.symmetric = rule.isSigned = true; // Magnitudes count, unsigned or not.
    setAmax({chooseRange(m_collected, {.method = method, .percentile = percentile}, rule)
                 .withZero()
                 .amax()});
}

SequentialQuantizer::SequentialQuantizer(std::vector<TensorQuantizer> quantizers)
    : m_quantizers(std::move(quantizers))
{
    if (m_quantizers.empty())
        throw badInput("A sequence needs a quantizer or more.");
}

Tensor SequentialQuantizer::forward(const Tensor& input)
{
    Tensor value = input;
    for (TensorQuantizer& quantizer : m_quantizers)
        value = quantizer.forward(value);
    return value;
}

Tensor SequentialQuantizer::backward(const Tensor& input, const Tensor& gradient) const
{
    std::vector<Tensor> inputs{input};
    while (inputs.size() < m_quantizers.size())
        inputs.push_back(m_quantizers[inputs.size() - 1].apply(inputs.back()));
    Tensor passed = gradient;
    for (std::size_t i = inputs.size(); i-- > 0;)
        passed = m_quantizers[i].backward(inputs[i], passed);
    return passed;
}

void SequentialQuantizer::setEnabled(bool enabled)
{
    for (TensorQuantizer& quantizer : m_quantizers)
        quantizer.setEnabled(enabled);
}

void SequentialQuantizer::resetAmax()
{
    std::ranges::for_each(m_quantizers, &TensorQuantizer::resetAmax);
}

} // namespace quantscope::modelopt
