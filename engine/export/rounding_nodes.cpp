#include "engine/export/rounding_nodes.h"

#include "engine/base/parallel.h"

#include <numbers>
#include <utility>

namespace quantscope {
namespace {

constexpr std::int64_t axesAsInputOpset = 18;

/// Writes the nodes for one stage of one value. Their results are named after that value.
class Rounder {
public:
    Rounder(GraphBuilder& builder, std::string name, const QuantParams& params)
        : m_builder(builder)
        , m_name(std::move(name))
        , m_params(params)
        , m_info(infoOf(params.format))
        , m_carrier(carrierOf(params.format, builder.dialect()))
    {
    }

    /// `axis` and `rank` place the channels, and `scaleShape` is ONNX's.
    std::string withFixedScales(const std::string& value, std::int64_t axis, std::size_t rank,
                                const Shape& scaleShape, bool mayClip)
    {
        // ONNX Runtime's QuantizeLinear gets 2 bits per channel wrong.
        if (isEmulated()
            || (infoOf(m_carrier).bits == 2
                && m_params.grouping.granularity == Granularity::Channel)) {
            Shape shape = scaleShape;
            shape.resize(shape.empty() ? 0 : rank - static_cast<std::size_t>(axis), 1);
            const std::vector<float> shifts(m_params.zeroPoints.begin(), m_params.zeroPoints.end());
            return withScale(
                value, m_builder.store(m_name + "_scale", Tensor::from(shape, m_params.scales)),
                m_info.isFloat()
                    ? ""
                    : m_builder.store(m_name + "_zero_point", Tensor::from(shape, shifts)));
        }
        const bool clips = (mayClip || m_carrier != m_params.format) && restrictsCodes();
        std::string input = value;
        if (clips && scaleShape.empty()) {
            const Range kept = m_params.codec().representable(m_params.of(0));
            input = clip(value, kept.lower, kept.upper);
        }
        QuantParams carried = m_params;
        carried.format = m_carrier;
        GraphBuilder::Coded coded =
            m_builder.quantize(input, m_builder.storeParams(m_name, carried, scaleShape, axis));
        if (clips && !scaleShape.empty()) {
            const GraphBuilder::Operands unit = unitOperands(m_carrier);
            coded.codes =
                m_builder
                    .quantize(clipToCodes(m_builder.dequantize({m_name, coded.codes, unit})), unit)
                    .codes;
        }
        return m_builder.dequantize(coded);
    }

    std::string withMeasuredScales(const std::string& value, const ActivationParams& params)
    {
        const Scheme& scheme = params.scheme;
        if (scheme.isPerToken())
            return perToken(value, params);
        if (scheme.granularity == Granularity::Block)
            return inBlocks(value, params);
        if (scheme.granularity == Granularity::Tensor && scheme.format == Format::UInt8
            && !scheme.symmetric && !restrictsCodes())
            return m_builder.dequantize(m_builder.quantizeDynamically(value));
        Shape others;
        for (std::int64_t axis = 0; std::cmp_less(axis, params.rank); ++axis) {
            if (axis != params.axis)
                others.push_back(axis);
        }
        // Each element of a vector is a channel by itself.
        if (params.rank == 1)
            return op("Reshape",
                      {byRange(op("Reshape", {value, list({1, -1})}), {0}, scheme), list({-1})});
        return byRange(value, others, scheme);
    }

private:
    [[nodiscard]] bool isEmulated() const
    {
        return m_builder.spelling().emulates && m_info.storage == DType::Float4E2M1;
    }
    [[nodiscard]] bool restrictsCodes() const { return m_params.codes != fullCodeRange(m_carrier); }

    std::string op(const std::string& type, std::vector<std::string> inputs,
                   std::vector<Attribute> attributes = {})
    {
        return m_builder.compute(type, std::move(inputs), m_name + '_' + lowerCase(type),
                                 std::move(attributes));
    }

    std::string number(double value)
    {
        return m_builder.store(m_name + "_constant",
                               Tensor::from<float>({}, {static_cast<float>(value)}));
    }

    std::string list(const Shape& values) { return m_builder.storeList(m_name + "_list", values); }

    /// Over `axes`, or all where there are none.
    std::string reduce(const std::string& type, const std::string& value, const Shape& axes)
    {
        if (axes.empty())
            return op(type, {value}, {{"keepdims", std::int64_t{0}}});
        if (m_builder.spelling().opset >= axesAsInputOpset)
            return op(type, {value, list(axes)});
        return op(type, {value}, {{"axes", axes}});
    }

    /// ONNX Runtime judges whether it may drop a Clip before a quantizer only for integers of a
    /// byte.
    std::string clip(const std::string& value, double lower, double upper)
    {
        const std::string clipped = op("Clip", {value, number(lower), number(upper)});
        return m_info.isByteInteger() ? clipped : m_builder.fence(clipped);
    }

    std::string clipToCodes(const std::string& value)
    {
        return clip(value, m_params.codes.lowest, m_params.codes.highest);
    }

    GraphBuilder::Operands unitOperands(Format format)
    {
        return m_builder.storeParams(m_name + "_unit", {format, {}, {}, {1}, {0}}, {}, 0);
    }

    std::string toNearest(const std::string& value, Format format)
    {
        return m_builder.dequantize(m_builder.quantize(value, unitOperands(format)));
    }

    /// Its steps are 0.5 below 2, 1 below 4, and 2 up to 6.
    std::string toNearestFp4(const std::string& value)
    {
        const std::string clipped = op("Clip", {value, number(-6), number(6)});
        const std::string size = op("Abs", {clipped});
        const std::string wide = op("Where", {op("Less", {size, number(4)}), number(1), number(2)});
        const std::string step = op("Where", {op("Less", {size, number(2)}), number(0.5), wide});
        return op("Mul", {op("Round", {op("Div", {clipped, step})}), step});
    }

    /// With a scale and a zero point that are floats, which broadcast. `shift` may be empty.
    std::string withScale(const std::string& value, const std::string& scale,
                          const std::string& shift)
    {
        std::string codes = op("Div", {value, scale});
        if (!shift.empty())
            codes = op("Add", {op("Round", {codes}), shift});
        if (restrictsCodes())
            codes = clipToCodes(codes);
        codes = isEmulated() ? toNearestFp4(codes) : toNearest(codes, m_carrier);
        return op("Mul", {shift.empty() ? codes : op("Sub", {codes, shift}), scale});
    }

    std::string oneWhereZero(const std::string& scale)
    {
        return op("Where", {op("Less", {scale, number(FLT_MIN)}), number(1), scale});
    }

    /// As `affineFor()` has it.
    std::string symmetricScale(const std::string& amax, std::int32_t middle)
    {
        if (m_info.scaleKind == ScaleKind::Fp8) {
            const std::string wanted =
                op("Div", {amax, number(m_info.grid.max * m_params.globalScale)});
            const std::string kept = op("Max", {wanted, number(0x1p-9)});
            return op("Mul", {toNearest(kept, Format::Fp8E4M3), number(m_params.globalScale)});
        }
        const std::string scale = op(
            "Div",
            {amax,
             number(m_info.isFloat() ? double{m_info.grid.max} : m_params.codes.highest - middle)});
        if (m_info.scaleKind == ScaleKind::Float32)
            return oneWhereZero(scale);
        // The logarithm is inexact, so it only picks the nearest power, and a comparison does the
        // rest.
        const std::string least = op("Max", {scale, number(FLT_MIN)});
        const std::string exponent =
            op("Round", {op("Div", {op("Log", {least}), number(std::numbers::ln2)})});
        const std::string nearest = op("Pow", {number(2), exponent});
        return op("Where", {op("Less", {nearest, least}), op("Add", {nearest, nearest}), nearest});
    }

    std::string byRange(const std::string& value, const Shape& axes, const Scheme& scheme)
    {
        if (scheme.symmetric) {
            const std::int32_t middle = middleCode(scaleRuleFor(scheme, Role::Activation));
            const std::string scale =
                symmetricScale(reduce("ReduceMax", op("Abs", {value}), axes), middle);
            return withScale(value, scale, middle == 0 ? "" : number(middle));
        }
        const CodeRange codes = m_params.codes;
        const std::string lower = op("Min", {reduce("ReduceMin", value, axes), number(0)});
        const std::string upper = op("Max", {reduce("ReduceMax", value, axes), number(0)});
        const std::string scale = oneWhereZero(
            op("Div", {op("Sub", {upper, lower}), number(codes.highest - codes.lowest)}));
        return withScale(
            value, scale,
            op("Round", {op("Sub", {number(codes.lowest), op("Div", {lower, scale})})}));
    }

    /// Symmetric int8 is held in uint8 codes around 128, which the integer operators read.
    std::string perToken(const std::string& value, const ActivationParams& params)
    {
        const Scheme& scheme = params.scheme;
        if (scheme.format != Format::Int8 || !scheme.symmetric || restrictsCodes())
            return byRange(value, {params.axis}, scheme);
        const std::string amax = reduce("ReduceMax", op("Abs", {value}), {params.axis});
        const std::string scale =
            op("Max", {op("Div", {amax, number(m_params.codes.highest)}), number(FLT_MIN)});
        GraphBuilder::Coded coded = m_builder.quantize(
            op("Div", {value, scale}),
            m_builder.storeParams(m_name + "_unit", {Format::UInt8, {}, {}, {1}, {128}}, {}, 0));
        std::string rounded = op("Mul", {m_builder.dequantize(coded), scale});
        coded.tokenScale = scale;
        m_builder.setSource(rounded, std::move(coded));
        return rounded;
    }

    std::string inBlocks(const std::string& value, const ActivationParams& params)
    {
        const std::int64_t size = std::min(params.scheme.blockSize, params.channels);
        const auto blocks = static_cast<std::int64_t>(divideRoundingUp(params.channels, size));
        // Zeros change no block's range.
        Shape pads(2 * params.rank);
        pads[params.rank + params.axis] = (blocks * size) - params.channels;
        const bool isRagged = blocks * size != params.channels;
        const std::string padded = isRagged ? op("Pad", {value, list(pads)}) : value;

        Shape cut(params.axis, 0);
        cut.insert(cut.end(), {blocks, size, -1});
        const std::string rounded =
            byRange(op("Reshape", {padded, list(cut)}), {params.axis + 1}, params.scheme);
        const std::string whole = op("Reshape", {rounded, op("Shape", {padded})});
        return isRagged
            ? op("Slice", {whole, list({0}), list({params.channels}), list({params.axis})})
            : whole;
    }

    GraphBuilder& m_builder;
    std::string m_name;
    const QuantParams& m_params;
    const FormatInfo& m_info;
    Format m_carrier;
};

} // namespace

Format carrierOf(Format format, const Dialect& dialect)
{
    const FormatInfo& info = infoOf(format);
    if (!dialect.carriesCodesInBytes || info.isFloat() || info.bits >= 8)
        return format;
    return info.isSigned ? Format::Int8 : Format::UInt8;
}

std::string roundActivation(GraphBuilder& builder, const std::string& value,
                            const ActivationParams& params)
{
    Rounder rounder(builder, value, params.params);
    std::string rounded = params.scheme.dynamic
        ? rounder.withMeasuredScales(value, params)
        : rounder.withFixedScales(value, params.axis, params.rank,
                                  params.params.grouping.scaleShape({}), true);
    // ONNX Runtime would merge two quantizers in a row.
    for (const ActivationParams& later : params.laterStages)
        rounded = roundActivation(builder, builder.fence(rounded), later);
    return rounded;
}

std::string roundAgain(GraphBuilder& builder, const std::string& value,
                       const QuantizedTensor& stage, const Scheme& scheme)
{
    const Grouping& grouping = stage.params.grouping;
    return Rounder(builder, value, stage.params)
        .withFixedScales(builder.fence(value), static_cast<std::int64_t>(grouping.axis),
                         stage.codes.rank(), grouping.scaleShape(stage.codes.shape()),
                         scheme.method != RangeMethod::MinMax);
}

} // namespace quantscope
