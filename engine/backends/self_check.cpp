#include "engine/backends/self_check.h"

#include "engine/tensor/tensor_ops.h"

#include <array>

namespace quantscope {
namespace {

struct SelfCheckCase {
    const char* scheme;
    Convention convention = Convention::Onnx;
    std::int64_t rows = 36;
    std::int64_t columns = 132;
};

/// A search is made by a thread, a warp, a block or the whole device, by the size of its groups.
constexpr std::array<SelfCheckCase, 7> casesOfEveryType{{
    {"int8:channel"},
    {"uint8:channel@1"},
    {"uint4:block32@0:mse"},
    {"int4:channel:mse"},
    {"int8:channel", Convention::Onnx, 2, 11'400},     // Several warps share a row.
    {"int4:channel:mse", Convention::Onnx, 2, 11'400}, // And it overflows their shared memory.
    {"int8:tensor:mse", Convention::Onnx, 513, 512},
}};

constexpr std::array<SelfCheckCase, 5> casesOfArithmetic{{
    {"nvfp4"},
    {"fp8e4m3:channel"},
    {"int2:channel"},
    {"uint8:tensor", Convention::PyTorch},
    {"int16:channel", Convention::ModelOpt},
}};

void checkCase(const Backend& trusted, const Backend& tried, const SelfCheckCase& each, DType type)
{
    std::vector<float> values(each.rows * each.columns);
    for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = static_cast<float>(static_cast<int>(i * 7919 % 2003) - 900) * 0.05F
            / static_cast<float>(1 + (i % 7));
    const Tensor tensor = convert(Tensor::from({each.rows, each.columns}, values), type);
    const Quantizer quantizer = Quantizer::fit(parseScheme(each.scheme, Role::Weight), Role::Weight,
                                               tensor.shape(), {0, 1}, each.convention);
    const MeasureRequest request{0, Binning::over(-60, 60, 64), Binning::over(-60, 60, 64),
                                 Binning::over(-1, 1, 64)};
    const auto resultsOf = [&](const Backend& backend) {
        const QuantizedTensor quantized = backend.quantize(tensor, quantizer);
        const Measurement measured = backend.measure(tensor, quantized.params, request);
        ValueSummary summary;
        // These kernels work alike at every size.
        if (each.columns == SelfCheckCase().columns) {
            backend.summarize(tensor, summary);
            backend.summarize(backend.dequantize(quantized), summary);
        }
        return std::pair(std::tuple(quantized.params, unpackCodes(quantized.codes), measured.values,
                                    measured.dequantized, measured.errors, summary.bins()),
                         measured.totals.noise);
    };
    const auto [expected, expectedNoise] = resultsOf(trusted);
    const auto [actual, actualNoise] = resultsOf(tried);
    if (actual != expected
        || !(std::abs(actualNoise - expectedNoise) <= Backend::sumTolerance * expectedNoise))
        throw failure("The GPU failed its self-check: its results for ", each.scheme, " on ",
                      nameOf(type), ' ', toString(tensor.shape()), " differ from the CPU's.");
}

} // namespace

void checkAgainst(const Backend& trusted, const Backend& tried)
{
    for (const DType type : {DType::Float32, DType::Float16, DType::BFloat16}) {
        for (const SelfCheckCase& each : casesOfEveryType)
            checkCase(trusted, tried, each, type);
    }
    for (const SelfCheckCase& each : casesOfArithmetic)
        checkCase(trusted, tried, each, DType::Float32);
}

} // namespace quantscope
