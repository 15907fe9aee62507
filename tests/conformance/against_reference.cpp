#include "engine/backends/reference_backend.h"
#include "engine/tensor/tensor_ops.h"
#include "tests/conformance/suite.h"

#include <random>

namespace quantscope::conformance {
namespace {

struct Layout {
    Shape shape;
    const char* granularity;
};

/// Short and odd lengths, ragged blocks, every axis, and sizes that span several tiles and tasks.
std::vector<Layout> layouts()
{
    return {{{1}, "tensor"},           {{0, 4}, "tensor"},        {{7}, "tensor"},
            {{33}, "channel@0"},       {{33}, "block4@0"},        {{1031}, "tensor"},
            {{70001}, "tensor"},       {{5, 3}, "channel@0"},     {{5, 3}, "channel@1"},
            {{9, 257}, "channel@0"},   {{8, 2048}, "channel@0"},  {{3, 23001}, "channel@0"},
            {{2, 32768}, "channel@0"}, {{37, 576}, "channel@0"},  {{300, 4}, "channel@0"},
            {{300, 9}, "channel@0"},   {{257, 19}, "channel@1"},  {{67, 1100}, "channel@1"},
            {{3, 5, 49}, "channel@1"}, {{40, 3, 2}, "channel@1"}, {{2, 3, 1500}, "channel@1"},
            {{7, 45}, "block16@1"},    {{16, 256}, "block32@1"},  {{45, 7}, "block16@0"},
            {{130, 520}, "block32@0"}, {{3, 11, 9}, "block4@1"},  {{5, 2100}, "block1500@1"},
            {{6, 3}, "block8@0"},      {{4, 1, 9}, "block32@1"}};
}

/// Gaussian values of drifting size, with zeros, outliers and many near-ties, starting `offset`
/// elements into their allocation.
Tensor awkwardTensor(const Shape& shape, DType type, std::size_t offset)
{
    const std::size_t count = elementCount(shape);
    std::mt19937 generator(count);
    std::normal_distribution<float> normal;
    std::vector<float> values(offset + count);
    for (std::size_t i = 0; i < values.size(); ++i) {
        const float value = normal(generator) * std::exp2(static_cast<float>(i / 97 % 5));
        const unsigned kind = generator() % 200;
        values[i] = kind < 60 ? std::round(value * 4) / 4 : value * (kind == 199 ? 9.0F : 1.0F);
    }
    return convert(Tensor::from({std::ssize(values)}, values), type)
        .rows(offset, count)
        .reshaped(shape);
}

void requireClose(const char* what, std::span<const double> actual,
                  std::span<const double> expected)
{
    for (std::size_t i = 0; i < expected.size(); ++i) {
        if (actual.size() != expected.size()
            || !(std::abs(actual[i] - expected[i]) <= Backend::sumTolerance * expected[i]))
            throw failure(what, '[', i, "] is not close to ", formatReal(expected[i]));
    }
}

void compareCodes(const QuantizedTensor& actual, const QuantizedTensor& expected)
{
    requireEqual("scales", actual.params.scales, expected.params.scales);
    requireEqual("zero points", actual.params.zeroPoints, expected.params.zeroPoints);
    requireEqual("code bytes", actual.codes.values<std::uint8_t>(),
                 expected.codes.values<std::uint8_t>());
}

void compareRanges(const Backend& backend, const Tensor& tensor, const Grouping& grouping)
{
    const GroupRanges actual = backend.ranges(tensor, grouping);
    const GroupRanges expected = makeReferenceBackend()->ranges(tensor, grouping);
    requireEqual("lower", actual.lower, expected.lower);
    requireEqual("upper", actual.upper, expected.upper);
    if (actual.hasNonFinite != expected.hasNonFinite)
        throw failure("hasNonFinite is ", actual.hasNonFinite);
}

void compareMeasurements(const Backend& backend, const Tensor& tensor, const QuantParams& params,
                         const MeasureRequest& request)
{
    const Measurement actual = backend.measure(tensor, params, request);
    const Measurement expected = makeReferenceBackend()->measure(tensor, params, request);
    requireEqual("value counts", actual.values.counts, expected.values.counts);
    requireEqual("dequantized counts", actual.dequantized.counts, expected.dequantized.counts);
    requireEqual("error counts", actual.errors.counts, expected.errors.counts);
    const auto exact = [](const ErrorStats& stats) {
        return std::array{static_cast<double>(stats.count), static_cast<double>(stats.clippedCount),
                          stats.maxAbsError};
    };
    requireEqual("count, clipped, greatest error", exact(actual.totals), exact(expected.totals));
    const auto sums = [](const ErrorStats& stats) {
        return std::array{stats.signal, stats.noise, stats.clippingNoise};
    };
    requireClose("signal, noise, clipping noise", sums(actual.totals), sums(expected.totals));
    requireClose("channel signal", actual.channelSignal, expected.channelSignal);
    requireClose("channel noise", actual.channelNoise, expected.channelNoise);
}

void compareEverything(const Backend& backend, const Tensor& tensor, const std::string& scheme,
                       std::size_t variant, double magnitude = 1,
                       Convention convention = Convention::Onnx)
{
    const std::shared_ptr<const Backend> reference = makeReferenceBackend();
    const Quantizer quantizer = Quantizer::fit(parseScheme(scheme, Role::Weight), Role::Weight,
                                               tensor.shape(), {.reduction = -1}, convention);
    compareRanges(backend, tensor, quantizer.grouping);
    const QuantizedTensor expected = reference->quantize(tensor, quantizer);
    compareCodes(backend.quantize(tensor, quantizer), expected);
    requireEqual("dequantized bits", backend.dequantize(expected).values<std::uint32_t>(),
                 reference->dequantize(expected).values<std::uint32_t>());

    // Powers of two put the quarters on ties, and smaller scales clip.
    QuantParams tight = expected.params;
    for (float& scale : tight.scales)
        scale = std::exp2(std::floor(std::log2(scale)));
    tight.roundBy(tight.rounding);
    if (tight.rounding == Rounding::AddRound && variant % 2 == 0) {
        for (const std::int32_t zeroPoint : tight.zeroPoints)
            tight.floatZeroPoints.push_back((0.5F * static_cast<float>(zeroPoint)) + 0.25F);
    }
    compareCodes(backend.quantize(tensor, tight), reference->quantize(tensor, tight));

    MeasureRequest request{static_cast<std::int64_t>(variant % tensor.rank()),
                           Binning::over(-20 * magnitude, 30 * magnitude, 2048),
                           {},
                           Binning::over(-magnitude, magnitude, 101)};
    request.dequantized = variant % 2 == 0
        ? request.values
        : Binning::over(-9 * magnitude, 9 * magnitude, variant % 3 == 0 ? 5000 : 64);
    compareMeasurements(backend, tensor, tight, request);
    compareMeasurements(backend, tensor, expected.params, {});
}

void compareSummaries(const Backend& backend, const Tensor& tensor)
{
    ValueSummary actual;
    ValueSummary expected;
    for (int time = 0; time < 2; ++time) {
        backend.summarize(tensor, actual);
        makeReferenceBackend()->summarize(tensor, expected);
    }
    if (actual.bins() != expected.bins() || actual.nonFiniteCount() != expected.nonFiniteCount())
        throw failure("the summaries differ");
}

void requireRefusal(const Backend& backend, const Tensor& tensor, const Quantizer& quantizer)
{
    try {
        static_cast<void>(backend.quantize(tensor, quantizer));
    } catch (const Error& error) {
        if (error.kind() == Error::Kind::BadInput)
            return;
        throw;
    }
    throw failure("scales were chosen for values that are not finite");
}

void checkSpecialValues(const Backend& backend, DType type)
{
    constexpr float infinity = std::numeric_limits<float>::infinity();
    std::vector<float> values = toVector<float>(awkwardTensor({6, 44}, DType::Float32, 0));
    const std::array specials{NAN,   infinity, -infinity, -0.0F, 1e-40F,
                              6e-8F, 65504.0F, -3e38F,    -NAN};
    for (std::size_t i = 0; i < specials.size(); ++i)
        values[i * 29] = specials.at(i);
    const Tensor tensor = convert(Tensor::from({6, 44}, values), type);
    compareSummaries(backend, tensor);
    for (const char* scheme :
         {"int8:tensor", "uint8:channel@0", "int4:channel@1", "uint4:block8@1", "int8:block4@1",
          "int2:channel@1", "uint16:tensor", "int32:channel@0", "fp8e4m3:tensor",
          "fp8e5m2:channel@1", "fp4:block4@1"}) {
        const Quantizer quantizer =
            Quantizer::fit(parseScheme(scheme, Role::Weight), Role::Weight, tensor.shape(), {});
        compareRanges(backend, tensor, quantizer.grouping);
        compareCodes(backend.quantize(tensor, quantizer.blankParams()),
                     makeReferenceBackend()->quantize(tensor, quantizer.blankParams()));
        requireRefusal(backend, tensor, quantizer);
        for (const Convention convention : {Convention::PyTorch, Convention::PyTorchDecomposed}) {
            QuantParams params = quantizer.blankParams();
            params.roundBy(roundingFor(convention, quantizer.scheme));
            compareCodes(backend.quantize(tensor, params),
                         makeReferenceBackend()->quantize(tensor, params));
        }
    }
}

/// The codes are those of ONNX's casts: all ones below the sign, but for E5M2's lowest bit.
void checkSignOfNan(const Backend& backend, DType type)
{
    constexpr float infinity = std::numeric_limits<float>::infinity();
    const Tensor tensor =
        convert(Tensor::from({4}, std::vector<float>{NAN, -NAN, infinity, -infinity}), type);
    for (const auto& [scheme, code] :
         {std::pair("fp8e4m3:tensor", 0x7f), std::pair("fp8e5m2:tensor", 0x7e)}) {
        QuantParams params =
            Quantizer::fit(parseScheme(scheme, Role::Weight), Role::Weight, tensor.shape(), {})
                .blankParams();
        params.roundBy(Rounding::Multiply);
        params.multipliers = {0}; // Which makes NaN of the infinities too.
        const Tensor codes = backend.quantize(tensor, params).codes;
        const std::span<const std::uint8_t> bytes = codes.values<std::uint8_t>();
        requireEqual("codes of NaN", std::vector<int>(bytes.begin(), bytes.end()),
                     std::vector{code, code | 0x80, code, code | 0x80});
    }
}

/// Every bit pattern of a byte, and for wider formats random ones with zero points far from them.
void checkEveryCode(const Backend& backend, const FormatInfo& info)
{
    std::vector<std::int32_t> codes(256);
    for (std::size_t i = 0; i < codes.size(); ++i)
        codes[i] = static_cast<std::int32_t>(i * 0x9e3779b1U);
    const CodeRange range = fullCodeRange(info.format);
    const QuantizedTensor quantized{
        packCodes(info.format, {128, 2}, codes),
        {info.format,
         range,
         Grouping::perChannel({128, 2}, 1),
         {0.3F, 7},
         info.isFloat() ? std::vector{0, 0} : std::vector{range.lowest, range.highest}}};
    const Tensor actual = backend.dequantize(quantized);
    const Tensor expected = makeReferenceBackend()->dequantize(quantized);
    requireEqual("dequantized bits", comparable(actual.values<float>()),
                 comparable(expected.values<float>()));
}

/// The formats and conventions that the plain kernels do not cover, a few for each layout.
void addOtherFormats(std::vector<Check>& checks)
{
    constexpr std::array<std::pair<const char*, Convention>, 17> choices{
        {{"int2", Convention::Onnx},
         {"fp8e4m3", Convention::Onnx},
         {"uint8", Convention::PyTorch},
         {"uint16:mse", Convention::Onnx},
         {"int32", Convention::Onnx},
         {"fp8e4m3", Convention::ModelOpt},
         {"uint2:mse", Convention::Onnx},
         {"int8:reduced", Convention::PyTorchDecomposed},
         {"fp4:mse", Convention::Onnx},
         {"int32:asym", Convention::PyTorch},
         {"int4", Convention::ModelOpt},
         {"fp8e5m2:p99", Convention::Onnx},
         {"int16", Convention::Onnx},
         {"uint4", Convention::PyTorch},
         {"uint8:codes=3..200", Convention::Onnx},
         {"int8:amax=2", Convention::ModelOpt},
         {"int8:asym:range=-1..3", Convention::Onnx}}};
    std::size_t variant = 0;
    const auto add = [&](const Shape& shape, const std::string& scheme, Convention convention) {
        const DType type = ++variant % 5 == 0 ? DType::BFloat16 : DType::Float32;
        checks.push_back(
            {concat(nameOf(type), ' ', toString(shape), ' ', scheme, ' ', nameOf(convention)),
             [=](const Backend& backend) {
                 compareEverything(backend, awkwardTensor(shape, type, variant / 2 % 3), scheme,
                                   variant, 1, convention);
             }});
    };
    for (const Layout& layout : layouts()) {
        for (int i = 0; i < 6; ++i) {
            const auto& [rest, convention] = choices.at(variant % choices.size());
            add(layout.shape, concat(rest, ':', layout.granularity), convention);
        }
    }
    for (const char* scheme : {"nvfp4", "nvfp4:block16@0:mse", "nvfp4:amax=3", "mxfp4", "mxfp4:mse",
                               "mxfp8", "mxfp8:block32@0"}) {
        add({37, 96}, scheme, Convention::Onnx);
        add({5, 45}, scheme, Convention::Onnx);
    }
    for (const FormatInfo& info : formats())
        checks.push_back({concat("every code of ", info.name),
                          [&info](const Backend& backend) { checkEveryCode(backend, info); }});
}

/// Squares of such values overflow or underflow a float.
void checkExtremeMagnitude(const Backend& backend, float magnitude)
{
    std::vector<float> values = toVector<float>(awkwardTensor({5, 1300}, DType::Float32, 0));
    for (std::size_t i = 0; i < values.size(); ++i)
        values[i] *= i / 1300 == 2 ? 0 : magnitude;
    for (const char* scheme : {"int8:channel@0", "uint4:block32@1:mse", "uint8:channel@1"})
        compareEverything(backend, Tensor::from({5, 1300}, values), scheme, 0, magnitude);
}

/// One value that is not finite must be noticed wherever it lies, and large finite ones must pass.
void checkLoneValue(const Backend& backend, float value)
{
    for (const std::size_t place : {0, 31, 200, 299, 300, 777, 899}) {
        std::vector<float> values(900, 1);
        std::fill_n(values.begin() + place, std::isfinite(value) ? 900 - place : 1, value);
        const Tensor tensor = Tensor::from({3, 300}, values);
        const Quantizer quantizer =
            Quantizer::fit(parseScheme("int8", Role::Weight), Role::Weight, tensor.shape(), {0, 1});
        compareRanges(backend, tensor, quantizer.grouping);
        if (std::isfinite(value))
            compareCodes(backend.quantize(tensor, quantizer),
                         makeReferenceBackend()->quantize(tensor, quantizer));
        else
            requireRefusal(backend, tensor, quantizer);
    }
}

void checkLeastScales(const Backend& backend)
{
    const Tensor tensor = awkwardTensor({4, 600}, DType::Float32, 0);
    for (const char* scheme : {"int8:channel@0", "uint8:channel@0:mse"}) {
        Quantizer quantizer =
            Quantizer::fit(parseScheme(scheme, Role::Weight), Role::Weight, tensor.shape(), {});
        quantizer.minScales = {0, 50, 1e-3F, 3};
        const QuantizedTensor actual = backend.quantize(tensor, quantizer);
        compareCodes(actual, makeReferenceBackend()->quantize(tensor, quantizer));
        requireEqual("raised scale", std::array{actual.params.scales[1]}, std::array{50.0F});
    }
}

} // namespace

std::vector<Check> againstReference()
{
    constexpr std::array types{DType::Float32, DType::Float16, DType::Float32, DType::BFloat16,
                               DType::Float32};
    std::vector<Check> checks;
    std::size_t variant = 0;
    for (const Layout& layout : layouts()) {
        for (const char* rest :
             {"int8", "uint8", "int4", "uint4:sym", "int8:asym:mse", "int4:mse", "int8:p99"}) {
            const std::string scheme = concat(rest, ':', layout.granularity);
            const DType type = types.at(++variant % types.size());
            checks.push_back({concat(nameOf(type), ' ', toString(layout.shape), ' ', scheme),
                              [=](const Backend& backend) {
                                  compareEverything(
                                      backend, awkwardTensor(layout.shape, type, variant / 2 % 3),
                                      scheme, variant);
                              }});
        }
    }
    for (const DType type : {DType::Float32, DType::Float16, DType::BFloat16}) {
        checks.push_back({concat("summary of ", nameOf(type)), [type](const Backend& backend) {
                              compareSummaries(backend, awkwardTensor({70001}, type, 1));
                          }});
        checks.push_back({concat("special values of ", nameOf(type)),
                          [type](const Backend& backend) { checkSpecialValues(backend, type); }});
        checks.push_back({concat("the sign of NaN in ", nameOf(type)),
                          [type](const Backend& backend) { checkSignOfNan(backend, type); }});
    }
    for (const float magnitude : {1e-25F, 1e25F})
        checks.push_back({concat("values around ", magnitude), [magnitude](const Backend& backend) {
                              checkExtremeMagnitude(backend, magnitude);
                          }});
    for (const float value : {NAN, INFINITY, -INFINITY, 3e38F})
        checks.push_back({concat("the value ", value, " anywhere"),
                          [value](const Backend& backend) { checkLoneValue(backend, value); }});
    checks.push_back({"least scales", checkLeastScales});
    addOtherFormats(checks);
    return checks;
}

std::vector<Check> largeTensors()
{
    std::vector<Check> checks;
    for (const char* scheme :
         {"int8:channel@0", "uint8:channel@1", "int4:block32@1", "uint4:block64@0",
          "int4:tensor:mse", "int2:channel@0", "fp8e4m3:channel@1", "int16:channel@0", "nvfp4"}) {
        checks.push_back(
            {concat("large, ", scheme), [scheme](const Backend& backend) {
                 const Shape shape = std::string_view(scheme).ends_with("mse") ? Shape{700, 801}
                                                                               : Shape{520, 11008};
                 compareEverything(backend, awkwardTensor(shape, DType::Float32, 0), scheme, 0);
             }});
    }
    return checks;
}

} // namespace quantscope::conformance
