#include "engine/backends/cpu/cpu_backend.h"
#include "engine/backends/devices.h"
#include "engine/base/parallel.h"
#include "tests/support/conformance.h"

using namespace quantscope;
using namespace quantscope::test;

class TestBackends : public QObject {
    Q_OBJECT
private slots:
    void referenceMatchesRecordedVectors()
    {
        // 165 cases, less 4 of FNUZ and 2 without saturation, and 8 of Model Optimizer's.
        QCOMPARE(conformance::recordedVectors().size(), 167U);
        verifyConformance(conformance::recordedVectors(), *backendFor("reference"));
    }

    void everyInstructionSetConforms_data()
    {
        QTest::addColumn<int>("index");
        int index = 0;
        for (const auto& backend : makeCpuBackendPerInstructionSet())
            QTest::newRow(backend->description().c_str()) << index++;
    }

    void everyInstructionSetConforms()
    {
        QFETCH(const int, index);
        verifyConformance(conformance::allChecks(), *makeCpuBackendPerInstructionSet().at(index));
    }

    void largeTensorsConform()
    {
        verifyConformance(conformance::largeTensors(), *makeCpuBackend());
    }

    void measuresAsCalculatedByHand()
    {
        // With scale 1, codes -8..7: 0.25 -> 0, 2.5 -> 2, 10 -> 7 (clipped), -3 -> -3.
        const Tensor tensor = Tensor::from<float>({2, 2}, {0.25F, 2.5F, 10, -3});
        const QuantParams params = quantizerFor("int4:tensor", tensor).blankParams();
        const Measurement found =
            backendFor("reference")
                ->measure(tensor, params,
                          {0, Binning::over(-4, 12, 4), {}, Binning::over(-4, 4, 2)});
        QCOMPARE(found.channelSignal, (std::vector{6.3125, 109.0}));
        QCOMPARE(found.channelNoise, (std::vector{0.3125, 9.0}));
        QCOMPARE(found.totals.clippedCount, 1U);
        QCOMPARE(found.totals.clippingNoise, 9.0);
        QCOMPARE(found.totals.maxAbsError, 3.0);
        QCOMPARE(found.values.counts, (std::vector<std::uint64_t>{1, 2, 0, 1}));
        QCOMPARE(found.errors.counts, (std::vector<std::uint64_t>{3, 1}));
    }

    void resultsDoNotDependOnTheThreadCount_data()
    {
        QTest::addColumn<QString>("scheme");
        for (const char* scheme : {"int8:tensor:mse", "uint8:channel@1", "int4:block32:entropy"})
            QTest::newRow(scheme) << scheme;
    }

    void resultsDoNotDependOnTheThreadCount()
    {
        QFETCH(const QString, scheme);
        const Tensor tensor = Tensor::from({601, 999}, gaussian(601UL * 999));
        const auto run = [&](std::size_t threads) {
            const ThreadLimit limit(threads);
            const QuantizedTensor quantized =
                makeCpuBackend()->quantize(tensor, quantizerFor(qPrintable(scheme), tensor));
            const Measurement found =
                makeCpuBackend()->measure(tensor, quantized.params, {.channelAxis = 1});
            return std::tuple(unpackCodes(quantized.codes), quantized.params, found.channelNoise,
                              found.totals.clippingNoise);
        };
        QVERIFY(run(1) == run(7));
    }

    void refusesParametersThatDoNotFit()
    {
        const Tensor tensor = Tensor::from({2, 3}, gaussian(6));
        const auto errorWith = [&](const auto& spoil) {
            QuantParams params = quantizerFor("int4", tensor).blankParams();
            spoil(params);
            return errorOf([&] { return makeCpuBackend()->quantize(tensor, params); });
        };
        VERIFY_CONTAINS(errorWith([](QuantParams& params) { params.scales.pop_back(); }),
                        "for 2 groups");
        VERIFY_CONTAINS(errorWith([](QuantParams& params) { params.scales[1] = 0; }),
                        "Scale 1 is 0");
        VERIFY_CONTAINS(errorWith([](QuantParams& params) { params.zeroPoints[0] = 8; }),
                        "outside int4");
    }

    void aSearchCanBeCancelled()
    {
        const Tensor tensor = Tensor::from({64, 64}, gaussian(4096));
        const std::stop_source source;
        source.request_stop();
        QCOMPARE(errorOf([&] {
                     return makeCpuBackend()->quantize(tensor, quantizerFor("int4:mse", tensor),
                                                       {{}, source.get_token()});
                 }),
                 "Cancelled.");
    }
};

QTEST_APPLESS_MAIN(TestBackends)
#include "tst_backends.moc"
