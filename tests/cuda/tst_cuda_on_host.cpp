// The CUDA back end's own source, kernels included, on an emulated device.
#include "engine/backends/cpu/cpu_backend.h"
#include "engine/backends/cuda/cuda_backend.h"
#include "engine/backends/cuda/group_map.h"
#include "engine/backends/self_check.h"
#include "tests/support/conformance.h"

using namespace quantscope;
using namespace quantscope::test;
using emulation::device;
using Policy = OffloadingBackend::Policy;

namespace {

Tensor weightOf(std::int64_t rows, std::int64_t columns, unsigned seed = 1)
{
    return Tensor::from({rows, columns}, gaussian(rows * columns, seed));
}

auto codesOf(const Backend& backend, const Tensor& tensor, const char* scheme)
{
    const QuantizedTensor quantized = backend.quantize(tensor, quantizerFor(scheme, tensor));
    return std::pair(unpackCodes(quantized.codes), quantized.params);
}

/// The analysis that the window's plots need, which is work that "auto" offers to the GPU.
Histogram plotted(const Backend& backend, const Tensor& tensor)
{
    const QuantParams params = quantizerFor("int4:tensor", tensor).blankParams();
    return backend.measure(tensor, params, {.values = Binning::over(-5, 5, 100)}).values;
}

/// Asks for plots until the GPU is called on.
Histogram plottedOnGpu(const Backend& backend, const Tensor& tensor)
{
    Histogram last;
    for (int i = 0; i < 1000 && device.calls == 0; ++i)
        last = plotted(backend, tensor);
    return last;
}

} // namespace

class TestCudaOnHost : public QObject {
    Q_OBJECT
private slots:
    void init() { device = {}; }
    void cleanup() { QCOMPARE(device.handles, 0U); }

    void conforms_data()
    {
        QTest::addColumn<bool>("backwards");
        QTest::addColumn<bool>("resident");
        QTest::addColumn<int>("chunk");
        QTest::newRow("whole") << false << true << (1 << 24);
        QTest::newRow("whole, threads backwards") << true << true << (1 << 24);
        QTest::newRow("resident, in chunks") << false << true << 20'004;
        QTest::newRow("too large to stay, threads backwards") << true << false << 4100;
    }

    void conforms()
    {
        QFETCH(const bool, backwards);
        QFETCH(const bool, resident);
        QFETCH(const int, chunk);
        device.backwards = backwards;
        verifyConformance(conformance::allChecks(),
                          *makeCudaBackend({resident ? std::nullopt : std::optional(0),
                                            static_cast<std::size_t>(chunk)}));
        QVERIFY(device.kernels > conformance::allChecks().size());
    }

    void indicesHave64Bits()
    {
        const Shape shape{3, 70'001, 1'000'003};
        std::mt19937_64 generator(1);
        for (const Grouping& grouping :
             {Grouping::perChannel(shape, 1), Grouping::perBlock(shape, 1, 33),
              Grouping::perBlock(shape, 2, 32)}) {
            const cuda::GroupMap map(grouping, 0);
            for (int i = 0; i < 20'000; ++i) {
                // Multiples of the divisors are where an estimated quotient falls short.
                const std::size_t anywhere = generator() % (grouping.elementCount() - 8);
                const std::size_t element =
                    (i % 2 == 0 ? anywhere : anywhere / 1'000'003 * 1'000'003) / 4 * 4;
                const cuda::PackGroups groups = map.groupsOf(element, 4);
                for (std::size_t lane = 0; lane < 4; ++lane)
                    QCOMPARE(groups.at(lane), grouping.groupOf(element + lane));
            }
        }
    }

    void aWeightIsSentOnceWhileSchemesAreTried()
    {
        const Tensor weight = weightOf(64, 1024);
        const auto gpu = makeCudaBackend();
        for (const char* scheme :
             {"int8:channel", "int4:tensor:mse", "uint8:channel@1", "int4:channel:mse"})
            QVERIFY(codesOf(*gpu, weight, scheme) == codesOf(*makeCpuBackend(), weight, scheme));
        QVERIFY(device.uploadedBytes < weight.byteSize() * 11 / 10);
    }

    void theBudgetEvictsWhatWasUnusedLongest()
    {
        const std::array weights{weightOf(10, 100, 1), weightOf(10, 100, 2), weightOf(10, 100, 3)};
        const auto gpu = makeCudaBackend({.residentBytes = 9000});
        for (const int i : {0, 1, 0, 2})
            plotted(*gpu, weights.at(i));
        QVERIFY(gpu->holds(weights[0]) && !gpu->holds(weights[1]) && gpu->holds(weights[2]));
    }

    void memoryThatMayHaveChangedIsSentAgain()
    {
        const auto gpu = makeCudaBackend();
        std::vector<float> values(100, 1);
        const Tensor view = Tensor::view(DType::Float32, {100}, values.data());
        QCOMPARE(gpu->ranges(view, Grouping::perTensor({100})).overall().upper, 1.0F);
        values[7] = 5;
        QCOMPARE(gpu->ranges(view, Grouping::perTensor({100})).overall().upper, 5.0F);
        // The same address under a new owner is another tensor.
        for (const float greatest : {6.0F, 7.0F}) {
            values[7] = greatest;
            const Tensor owned =
                Tensor::view(DType::Float32, {100}, values.data(), std::make_shared<int>());
            QCOMPARE(gpu->ranges(owned, Grouping::perTensor({100})).overall().upper, greatest);
        }
    }

    void aWeightLargerThanTheDeviceGoesThroughInOverlappedChunks()
    {
        const Tensor weight = weightOf(200, 256);
        device.capacity = weight.byteSize() / 4;
        const auto gpu =
            makeCudaBackend({.residentBytes = std::size_t{1} << 30U, .chunkElements = 2048});
        for (const char* scheme : {"int8:channel", "uint4:channel@1:mse"})
            QVERIFY(codesOf(*gpu, weight, scheme) == codesOf(*makeCpuBackend(), weight, scheme));
        QVERIFY(device.overlaps >= 24);
    }

    void everyReturnCodeIsChecked()
    {
        const Tensor weight = weightOf(6, 40);
        const auto work = [&] {
            {
                const auto gpu = makeCudaBackend({.chunkElements = 128});
                for (const char* scheme : {"int8:channel", "int4:block8:mse"})
                    plotted(*gpu,
                            gpu->dequantize(gpu->quantize(weight, quantizerFor(scheme, weight))));
            }
            cuda::check(cudaSuccess, "end");
        };
        work();
        const std::size_t calls = device.calls;
        QVERIFY(calls > 100);
        for (std::size_t failing = 0; failing < calls; ++failing) {
            device = {.failingCall = failing};
            VERIFY_CONTAINS(errorOf(work), "The GPU failed to");
            QCOMPARE(device.handles, 0U);
        }
    }

    void saysWhyThereIsNoDevice()
    {
        const auto reasonWith = [](const emulation::Device& setting) {
            device = setting;
            return errorOf([] { return makeCudaBackend(); });
        };
        VERIFY_CONTAINS(reasonWith({.driverVersion = 0}), "no NVIDIA driver");
        VERIFY_CONTAINS(reasonWith({.driverVersion = 12040}),
                        "supports CUDA 12.4, and this build needs 13.0");
        VERIFY_CONTAINS(reasonWith({.count = 0}), "no NVIDIA GPU");
        VERIFY_CONTAINS(reasonWith({.capability = 61}), "compute capability 6.1");
    }

    void theSelfCheckReachesEveryKernel()
    {
        checkAgainst(*makeCpuBackend(), *makeCudaBackend());
        // Decoding; and for each of three types, ranges, measuring, the summary, two ways to encode
        // and four to search.
        QCOMPARE(device.blockSizes.size(), 1U + (3 * 9));
        // Only rows that several warps encode together get such blocks.
        QCOMPARE(std::ranges::count_if(device.blockSizes,
                                       [](const auto& each) { return each.second.contains(512); }),
                 3);
    }

    void autoLeavesTheGpuAloneUntilItPays()
    {
        const auto gpu = makeCudaBackend();
        const OffloadingBackend automatic(makeCpuBackend(), gpu, Policy::WherePays);
        const Tensor large = weightOf(1024, 1024);
        codesOf(automatic, weightOf(64, 64), "int4:mse");
        codesOf(automatic, large, "int8");
        plotted(automatic, large);
        QCOMPARE(device.calls, 0U);

        QCOMPARE(plottedOnGpu(automatic, large), plotted(*makeCpuBackend(), large));
        QVERIFY(gpu->holds(large));
    }

    void autoFallsBackWithOneNotice_data()
    {
        QTest::addColumn<QString>("cause");
        QTest::newRow("wrong results") << "self-check";
        QTest::newRow("no memory") << "out of memory";
        QTest::newRow("a fault half way") << "launch failure";
    }

    void autoFallsBackWithOneNotice()
    {
        QFETCH(const QString, cause);
        const Tensor large = weightOf(1024, 1024);
        const CudaLimits limits{.chunkElements = 1U << 18U};
        if (cause == "launch failure") {
            // The last call but a few of a good run, when most chunks have been counted.
            const OffloadingBackend good(makeCpuBackend(), makeCudaBackend(limits),
                                         Policy::WherePays);
            plottedOnGpu(good, large);
            device.failingCall = device.calls - 2;
        }
        device = {.capacity = cause == "out of memory" ? 1000 : device.capacity,
                  .failingCall = device.failingCall,
                  .corruptsResults = cause == "self-check"};

        QStringList notices;
        const OffloadingBackend automatic(
            makeCpuBackend(), makeCudaBackend(limits), Policy::WherePays,
            [&](const std::string& notice) { notices << QString::fromStdString(notice); });
        QCOMPARE(plottedOnGpu(automatic, large), plotted(*makeCpuBackend(), large));
        const std::size_t calls = device.calls;
        plotted(automatic, large);
        QCOMPARE(device.calls, calls);
        QCOMPARE(notices.size(), 1);
        VERIFY_CONTAINS(notices.front(), cause);
        QCOMPARE(automatic.description(), makeCpuBackend()->description());
    }

    void aChosenGpuDoesEverythingAndItsFaultsAreErrors()
    {
        const Tensor weight = weightOf(4, 8);
        const OffloadingBackend chosen(makeCpuBackend(), makeCudaBackend(), Policy::Always);
        QVERIFY(codesOf(chosen, weight, "int8") == codesOf(*makeCpuBackend(), weight, "int8"));
        device.failingCall = device.calls;
        VERIFY_CONTAINS(errorOf([&] { return codesOf(chosen, weight, "int8"); }), "The GPU failed");
    }
};

QTEST_APPLESS_MAIN(TestCudaOnHost)
#include "tst_cuda_on_host.moc"
