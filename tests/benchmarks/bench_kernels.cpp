// The CPU kernels on a 4096 x 11008 weight. pytorch_peer.py does the same work under the same
// names.
#include "engine/analysis/tensor_analysis.h"
#include "engine/backends/cpu/cpu_backend.h"
#include "engine/base/parallel.h"
#include "engine/plan/weight_stages.h"
#include "engine/tensor/tensor_ops.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstring>
#include <random>

namespace {

using namespace quantscope;

Tensor makeWeight()
{
    Tensor weight = Tensor::allocate(DType::Float32, {4096, 11008});
    std::mt19937 generator(1);
    std::normal_distribution<float> normal;
    std::ranges::generate(weight.writable<float>(), [&] { return normal(generator); });
    return weight;
}

Quantizer quantizerFor(const char* scheme, const Tensor& weight)
{
    return Quantizer::fit(parseScheme(scheme, Role::Weight), Role::Weight, weight.shape(), {0, 1});
}

/// Looks at every byte, with the C library's best vector loop, and finds nothing.
void readOnce(const std::span<const std::byte> zeros)
{
    parallelChunks(zeros.size(), zeros.size() / threadCount(),
                   [&](std::size_t begin, std::size_t end) {
                       benchmark::DoNotOptimize(std::memchr(&zeros[begin], 1, end - begin));
                   });
}

/// What the operating system takes to hand out, and clear, the pages for the codes.
void touchFreshOutput(const Shape& shape)
{
    Tensor codes = Tensor::allocate(DType::Int8, shape);
    const std::span<std::byte> bytes = codes.writable<std::byte>();
    for (std::size_t i = 0; i < bytes.size(); i += 4096)
        bytes[i] = {};
    benchmark::DoNotOptimize(bytes.data());
    benchmark::ClobberMemory();
}

/// Ranges, error sums per channel, and histograms of values and errors.
Measurement analyze(const Backend& backend, const Tensor& weight)
{
    const Quantizer quantizer = quantizerFor("int8", weight);
    const GroupRanges ranges = backend.ranges(weight, quantizer.grouping);
    const Range all = ranges.overall();
    const double bound = all.amax() / 254;
    return backend.measure(
        weight, backend.chooseParams(weight, quantizer, ranges),
        {0, Binning::over(all.lower, all.upper, 2048), {}, Binning::over(-bound, bound, 2048)});
}

template <typename Work>
void add(const std::string& name, const Work& work, std::size_t mostThreads = 2)
{
    for (std::size_t threads = 1; threads <= mostThreads; ++threads) {
        const auto time = [work, threads](benchmark::State& state) {
            const ThreadLimit limit(threads);
            for ([[maybe_unused]] const auto iteration : state)
                work();
        };
        benchmark::RegisterBenchmark(concat(name, '@', threads).c_str(), time)
            ->UseRealTime()
            ->Unit(benchmark::kMillisecond);
    }
}

} // namespace

int main(int argc, char** argv) // NOLINT(bugprone-exception-escape)
{
    benchmark::Initialize(&argc, argv);
    const std::shared_ptr<const Backend> cpu = makeCpuBackend();
    benchmark::AddCustomContext("backend", cpu->description());
    const Tensor weight = makeWeight();
    const Tensor halves = convert(weight, DType::BFloat16);
    Tensor zeros = Tensor::allocate(DType::Float32, weight.shape());
    std::ranges::fill(zeros.writable<float>(), 0.0F);

    const auto quantize = [&](const Tensor& tensor, const char* scheme) {
        return [&cpu, tensor, scheme] {
            benchmark::DoNotOptimize(cpu->quantize(tensor, quantizerFor(scheme, tensor)));
        };
    };
    QuantParams given = quantizerFor("int8:tensor", weight).blankParams();
    given.scales = {0.04F};
    const QuantizedTensor codes = cpu->quantize(weight, quantizerFor("int8", weight));

    add("read", [&] { readOnce(zeros.bytes()); });
    add("fresh_output", [&] { touchFreshOutput(weight.shape()); });
    add("per_channel", quantize(weight, "int8"));
    add("given_scale", [&] { benchmark::DoNotOptimize(cpu->quantize(weight, given)); });
    add("per_tensor", quantize(weight, "int8:tensor"));
    add("last_axis", quantize(weight, "int8:channel@1"));
    add("blocks", quantize(weight, "int4:block32"));
    add("blocks_first_axis", quantize(weight, "int4:block32@0"));
    add("bfloat16", quantize(halves, "int8"));
    add("dequantize", [&] { benchmark::DoNotOptimize(cpu->dequantize(codes)); });
    add("analysis", [&] { benchmark::DoNotOptimize(analyze(*cpu, weight)); });
    add("plots", [&] {
        benchmark::DoNotOptimize(
            analyzeWeight(weight, {0, 1}, quantizerFor("int8", weight), Detail::Plots, *cpu));
    });
    for (const std::string_view name :
         {"int2", "int16", "int32", "fp8e4m3", "fp8e5m2", "fp4", "nvfp4", "mxfp4", "mxfp8",
          "int8:reduced", "int8:amax=4", "uint8:tensor", "int4:block128+fp8e4m3:tensor",
          "int8:tensor pytorch", "int8 pytorch", "int8 pytorch-decomposed", "int8 modelopt",
          "fp8e4m3 modelopt"}) {
        const std::vector<std::string_view> words = split(name, ' ');
        const Quantizer quantizer =
            Quantizer::fit(parseScheme(words[0], Role::Weight), Role::Weight, weight.shape(),
                           {0, 1}, words.size() > 1 ? parseConvention(words[1]) : Convention::Onnx);
        add(
            concat("scheme ", name),
            [&, quantizer] {
                benchmark::DoNotOptimize(quantizeInStages(weight, {0, 1}, quantizer, *cpu));
            },
            1);
    }
    QuantParams shifted = codes.params;
    shifted.floatZeroPoints.assign(shifted.scales.size(), 0.25F);
    shifted.roundBy(Rounding::AddRound);
    add(
        "scheme int8 pytorch, float zero points",
        [&] { benchmark::DoNotOptimize(cpu->quantize(weight, shifted)); }, 1);
    benchmark::RunSpecifiedBenchmarks();
    return 0;
}
