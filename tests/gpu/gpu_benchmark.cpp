// Times the kernels on data that is on the GPU already, against a plain copy there, and whole calls
// of the back end. Each line is a name, a tab and the median in milliseconds.
#include "engine/backends/cuda/pipeline.h"

#include <algorithm>
#include <chrono>
#include <iostream>
#include <random>

namespace {

using namespace quantscope;
using namespace quantscope::cuda;

constexpr std::size_t rows = 4096;
constexpr std::size_t columns = 11008;
constexpr std::size_t count = rows * columns;

/// `work` must wait for the device, and does its job `times` times.
void report(const char* name, int times, const std::function<void()>& work)
{
    work();
    std::array<double, 11> samples{};
    for (double& sample : samples) {
        const auto start = std::chrono::steady_clock::now();
        work();
        sample = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
                     .count()
            / times;
    }
    std::ranges::sort(samples);
    std::cout << name << '\t' << samples.at(samples.size() / 2) << '\n';
}

void timeKernels(const Tensor& weight, const Quantizer& quantizer)
{
    Lane lane([] { return false; });
    const Queue queue{lane.stream(), blocksToFillDevice()};
    const Chunk chunk{lane.upload(weight.values<float>()), DType::Float32, 0, count};
    const auto time = [&](const char* name, const std::function<void()>& enqueue) {
        constexpr int times = 50;
        report(name, times, [&] {
            for (int i = 0; i < times; ++i)
                enqueue();
            check(cudaStreamSynchronize(lane.stream()), "run a kernel");
        });
    };

    auto* copy = lane.allocate<float>(count);
    time("copy", [&] {
        check(cudaMemcpyAsync(copy, chunk.values, weight.byteSize(), cudaMemcpyDeviceToDevice,
                              lane.stream()),
              "copy");
    });
    const RunEncoding encoding{columns,
                               quantizer.rule,
                               8,
                               nullptr,
                               lane.allocate<float>(rows),
                               lane.allocate<std::int32_t>(rows),
                               lane.allocate<std::byte>(count),
                               lane.zeroed<std::uint32_t>(1)};
    time("range_and_quantize", [&] { encodeRuns(queue, chunk, encoding); });

    const ParamsView params{quantizer.grouping,
                            0,
                            encoding.scales,
                            encoding.zeroPoints,
                            nullptr,
                            nullptr,
                            Codec::of(quantizer.rule),
                            infoOf(Format::Int8)};
    time("quantize_given_scales", [&] { encode(queue, chunk, params, encoding.codes); });
    auto* keys = lane.zeroed<RangeKeys>(columns);
    time("ranges_last_axis", [&] {
        findRanges(queue, chunk, Grouping::perChannel(weight.shape(), 1), 0, keys,
                   encoding.nonFinite);
    });
    const Binning values = Binning::over(-6, 6, 2048);
    const MeasureTargets targets{quantizer.grouping,
                                 0,
                                 lane.zeroed<ChannelSums>(rows),
                                 lane.zeroed<ClippingSums>(1),
                                 {values, values, Binning::over(-0.03, 0.03, 2048)},
                                 lane.zeroed<std::uint32_t>(std::size_t{3} * 2048)};
    time("measure", [&] { measure(queue, chunk, params, targets); });
}

void run()
{
    std::vector<float> values(count);
    std::mt19937 generator(1);
    std::normal_distribution<float> normal;
    std::ranges::generate(values, [&] { return normal(generator); });
    const Tensor weight = Tensor::from({rows, columns}, values);
    const auto quantizerFor = [&](const char* scheme) {
        return Quantizer::fit(parseScheme(scheme, Role::Weight), Role::Weight, weight.shape(),
                              {0, 1});
    };
    const std::shared_ptr<const Backend> resident = makeCudaBackend();
    std::cout << "# " << resident->description() << '\n';
    timeKernels(weight, quantizerFor("int8"));

    const std::shared_ptr<const Backend> streaming = makeCudaBackend({.residentBytes = 0});
    report("call_quantize_resident", 1,
           [&] { static_cast<void>(resident->quantize(weight, quantizerFor("int8"))); });
    report("call_quantize_streamed", 1,
           [&] { static_cast<void>(streaming->quantize(weight, quantizerFor("int8"))); });
    for (const char* scheme :
         {"int2", "int16", "int32", "fp8e4m3", "fp8e5m2", "fp4", "nvfp4", "mxfp4", "mxfp8"})
        report(concat("call_quantize_resident_", scheme).c_str(), 1,
               [&] { static_cast<void>(resident->quantize(weight, quantizerFor(scheme))); });
    report("call_mse_search_resident", 1,
           [&] { static_cast<void>(resident->quantize(weight, quantizerFor("int4:mse"))); });
}

} // namespace

int main()
{
    try {
        run();
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
