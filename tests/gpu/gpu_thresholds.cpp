// Times the CPU beside the GPU, on the work that the device `auto` shares out, so that the limits
// in offloading_backend.cpp can be set from figures.
#include "engine/backends/cuda/cuda_backend.h"
#include "engine/backends/reference_backend.h"
#include "engine/backends/self_check.h"
#include "engine/base/parallel.h"

#ifdef QUANTSCOPE_HAS_CPU_BACKEND
#include "engine/backends/cpu/cpu_backend.h"
#endif

#include <algorithm>
#include <atomic>
#include <barrier>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <random>
#include <thread>

namespace {

using namespace quantscope;

constexpr std::int64_t columns = 4096;

double millisecondsOf(const std::function<void()>& work)
{
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
        .count();
}

/// The median of up to 11 runs, after one that warms up. Slow work is run just that once.
double typicalMilliseconds(const std::function<void()>& work)
{
    constexpr double budget = 300;
    const double first = millisecondsOf(work);
    if (first > budget)
        return first;
    std::vector<double> samples;
    for (double spent = 0; spent < budget && samples.size() < 11;)
        spent += samples.emplace_back(millisecondsOf(work));
    std::ranges::sort(samples);
    return samples[samples.size() / 2];
}

/// One pass of all cores over the tensor: the unit in which `auto` counts work. It needs no
/// library.
double readMilliseconds(const Tensor& tensor)
{
    const std::span<const std::uint32_t> words = tensor.values<std::uint32_t>();
    const std::size_t step = std::max<std::size_t>(
        divideRoundingUp(words.size(), std::max(std::thread::hardware_concurrency(), 1U)),
        1U << 16U);
    std::barrier turn(static_cast<std::ptrdiff_t>(divideRoundingUp(words.size(), step)));
    std::atomic<std::uint32_t> sink = 0;
    constexpr int passes = 20;
    const auto read = [&](std::size_t begin) {
        for (int pass = 0; pass < passes; ++pass) {
            std::uint32_t sum = 0;
            for (const std::uint32_t word :
                 words.subspan(begin, std::min(step, words.size() - begin)))
                sum += word;
            sink += sum;
            turn.arrive_and_wait();
        }
    };
    std::vector<std::jthread> threads;
    for (std::size_t begin = step; begin < words.size(); begin += step)
        threads.emplace_back(read, begin);
    return millisecondsOf([&] { read(0); }) / passes;
}

std::shared_ptr<const Backend> hostBackend()
{
#ifdef QUANTSCOPE_HAS_CPU_BACKEND
    return makeCpuBackend();
#else
    std::cout << "Highway was not found, so the column 'CPU' is the scalar reference, which is far "
                 "slower than the device 'cpu'. Judge by the column 'one read'.\n";
    return makeReferenceBackend();
#endif
}

template <typename... Cells>
void printRow(const Cells&... cells)
{
    ((std::cout << std::setw(14) << cells), ...) << '\n';
}

void run(std::int64_t mostElements)
{
    const std::shared_ptr<const Backend> cpu = hostBackend();
    std::shared_ptr<const Backend> resident;
    const double start = millisecondsOf([&] {
        resident = makeCudaBackend();
        checkAgainst(*cpu, *resident);
    });
    const std::shared_ptr<const Backend> streaming = makeCudaBackend({.residentBytes = 0});
    std::cout << std::fixed << std::setprecision(3) << cpu->description() << " on "
              << countOf(threadCount(), "thread") << ", beside " << resident->description()
              << ", in milliseconds\nStarting the GPU, with its self-check: " << start << '\n';
    printRow("elements", "work", "one read", "CPU", "GPU, sent", "GPU, resident");

    std::mt19937 generator(1);
    std::normal_distribution<float> normal;
    for (std::int64_t count = 4 * columns; count <= mostElements; count *= 4) {
        std::vector<float> values(count);
        std::ranges::generate(values, [&] { return normal(generator); });
        const Tensor weight = Tensor::from({count / columns, columns}, values);
        const auto quantizerFor = [&](const char* scheme) {
            return Quantizer::fit(parseScheme(scheme, Role::Weight), Role::Weight, weight.shape(),
                                  {0, 1});
        };
        const Quantizer searched = quantizerFor("int4:channel:mse");
        const GroupRanges ranges = cpu->ranges(weight, searched.grouping);
        const QuantParams params = cpu->chooseParams(weight, quantizerFor("int8:channel"), ranges);
        const Binning bins = Binning::over(-6, 6, 2048);
        const MeasureRequest request{0, bins, bins, Binning::over(-0.03, 0.03, 2048)};

        const double read = readMilliseconds(weight);
        const auto time = [&](const char* name, const auto& work) {
            const auto on = [&](const Backend& backend) {
                return typicalMilliseconds([&] { static_cast<void>(work(backend)); });
            };
            printRow(count, name, read, on(*cpu), on(*streaming), on(*resident));
        };
        time("ranges",
             [&](const Backend& backend) { return backend.ranges(weight, searched.grouping); });
        time("histograms",
             [&](const Backend& backend) { return backend.measure(weight, params, request); });
        time("MSE search", [&](const Backend& backend) {
            return backend.chooseParams(weight, searched, ranges);
        });
    }
}

} // namespace

/// `gpu_thresholds [MOST_ELEMENTS]`
int main(int argc, char** argv)
{
    try {
        std::cout << std::unitbuf;
        run(parseInteger(argc > 1 ? argv[1] : "").value_or(1 << 24));
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
