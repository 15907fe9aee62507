#include "engine/backends/cpu/cpu_backend.h"
#include "engine/quant/range_methods.h"
#include "tests/support/helpers.h"

#include <numeric>

using namespace quantscope;
using namespace quantscope::test;

namespace {

/// The greatest value with a code, found from the values themselves and from their summary.
std::array<float, 2> reachOf(const std::vector<float>& values, const char* text)
{
    const Scheme scheme = parseScheme(text, Role::Activation);
    const Tensor tensor = Tensor::from({std::ssize(values)}, values);
    const Quantizer quantizer = Quantizer::fit(scheme, Role::Activation, tensor.shape(), {});
    ValueSummary summary;
    summary.add(values);
    const CodeRange codes = quantizer.rule.codes;
    return {representable(makeCpuBackend()->quantize(tensor, quantizer).params[0], codes).upper,
            representable(affineFor(chooseRange(summary, scheme, quantizer.rule), quantizer.rule),
                          codes)
                .upper};
}

std::vector<float> withOutliers()
{
    std::vector<float> values = gaussian(2'000'000);
    values[0] = values[1] = 900;
    values[2] = values[3] = -900;
    return values;
}

} // namespace

class TestRangeMethods : public QObject {
    Q_OBJECT
private slots:
    void percentilesInterpolateAsNumPyDoes()
    {
        std::vector<float> values(101);
        std::iota(values.begin(), values.end(), -20.0F);
        // numpy.percentile(v, [2.5, 97.5]) and numpy.percentile(abs(v), 99.5)
        QCOMPARE(percentileRange(values, 95, false), (Range{-17.5F, 77.5F}));
        QCOMPARE(percentileRange(values, 99.5, true).upper, 79.5F);
    }

    void outliersDoNotBlurAPercentile()
    {
        // 99.9% of a normal distribution lies within 3.29 standard deviations.
        for (const float reach : reachOf(withOutliers(), "int8:p99.9"))
            VERIFY_NEAR(reach, 3.29, 0.03);
    }

    void headroomWidensBothEnds()
    {
        const Scheme scheme = parseScheme("uint8:headroom=25", Role::Activation);
        QCOMPARE(toString(scheme, Role::Activation), "uint8:headroom=25");
        ValueSummary summary;
        summary.add(std::vector{-4.0F, 1.0F, 8.0F});
        QCOMPARE(
            chooseRange(summary, scheme, Quantizer::fit(scheme, Role::Activation, {3}, {}).rule),
            (Range{-5, 10}));
        for (const float reach : reachOf({-4, 1, 8}, "int8:headroom=25"))
            VERIFY_NEAR(reach, 10, 1e-4);
    }

    void mseFindsTheKnownOptimumForAGaussian()
    {
        // Max's best uniform step for 16 levels is 0.335, and for 15 it is 0.353.
        for (const float reach : reachOf(gaussian(500'000), "int4:mse"))
            VERIFY_NEAR(reach / 7, 0.34, 0.02);
    }

    void mseLeavesValuesOnTheGridAlone()
    {
        std::vector<float> values(255);
        std::iota(values.begin(), values.end(), -127.0F);
        QCOMPARE(reachOf(values, "int8:mse"), (std::array{127.0F, 127.0F}));
    }

    void entropyCutsAThinTail()
    {
        std::vector<float> values = gaussian(500'000);
        values[0] = 40;
        for (const float reach : reachOf(values, "int8:entropy"))
            QVERIFY2(reach > 3 && reach < 10, qPrintable(QString::number(reach)));
    }

    void entropyKeepsAFlatDistributionWhole()
    {
        std::vector<float> values(100'000);
        for (std::size_t i = 0; i < values.size(); ++i)
            values[i] = static_cast<float>(i + 1) / 100'000;
        for (const float reach : reachOf(values, "uint8:entropy"))
            VERIFY_NEAR(reach, 1, 0.02);
    }

    void aSparseTensorKeepsItsRange()
    {
        std::vector<float> values(10'000);
        values[5] = 127;
        QCOMPARE(reachOf(values, "int8:p99"), (std::array{127.0F, 127.0F}));
    }

    void summariesMergeInAnyOrder()
    {
        const std::vector<float> values = gaussian(9000);
        ValueSummary whole;
        ValueSummary first;
        ValueSummary second;
        whole.add(values);
        first.add(std::span(values).first(100));
        second.add(std::span(values).subspan(100));
        second.merge(first);
        QVERIFY(second.bins() == whole.bins());
        QCOMPARE(whole.range(), (Range{std::ranges::min(values), std::ranges::max(values)}));
    }
};

QTEST_APPLESS_MAIN(TestRangeMethods)
#include "tst_range_methods.moc"
