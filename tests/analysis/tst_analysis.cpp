#include "engine/analysis/tensor_analysis.h"
#include "engine/analysis/tensor_map.h"
#include "engine/backends/cpu/cpu_backend.h"
#include "engine/metrics/agreement.h"
#include "engine/plan/activation_params.h"
#include "tests/support/helpers.h"

#include <numeric>

using namespace quantscope;
using namespace quantscope::test;

namespace {

TensorAnalysis analyzed(const Tensor& weight, const char* scheme)
{
    const Quantizer quantizer =
        Quantizer::fit(parseScheme(scheme, Role::Weight), Role::Weight, weight.shape(), {0, 1});
    return analyzeWeight(weight, {0, 1}, quantizer, Detail::Plots, *makeCpuBackend());
}

std::uint64_t totalOf(const Histogram& histogram)
{
    return std::accumulate(histogram.counts.begin(), histogram.counts.end(), std::uint64_t{0});
}

} // namespace

class TestAnalysis : public QObject {
    Q_OBJECT
private slots:
    void aMapsPointsAreTheExtremesOfTheirCells_data()
    {
        QTest::addColumn<QString>("scheme");
        for (const char* scheme :
             {"int8:tensor", "uint8:channel@0", "int4:channel@1", "int16:channel@2",
              "int4:block16@0", "uint2:block16@2", "fp8e4m3:block16@1"})
            QTest::newRow(scheme) << scheme;
    }

    void aMapsPointsAreTheExtremesOfTheirCells()
    {
        QFETCH(const QString, scheme);
        // It has more rows than a summary, and odd sides, so that packed codes straddle rows.
        const Tensor weight = Tensor::from({61, 71, 35}, gaussian(std::size_t{61} * 71 * 35));
        const auto backend = makeCpuBackend();
        const QuantizedTensor codes =
            backend->quantize(weight,
                              Quantizer::fit(parseScheme(scheme.toStdString(), Role::Weight),
                                             Role::Weight, weight.shape(), {0, 1}));
        const Tensor restored = backend->dequantize(codes);
        const TensorMap map(weight, codes, {std::size_t{61} * 71, 35});
        for (const MapWindow& window : {map.whole(), MapWindow{{1000.5, 1090}, {3.2, 30}}}) {
            const MapPatch patch = map.reduce(window, 50, 10);
            QVERIFY(patch.rows.count <= 51 && patch.columns.count <= 11);
            std::vector<std::array<float, 3>> expected(patch.points.size());
            for (std::size_t i = 0; i < weight.size(); ++i) {
                // Cells before the patch wrap round to great numbers.
                const std::size_t y = ((i / 35) - patch.rows.first) / patch.rows.step;
                const std::size_t x = ((i % 35) - patch.columns.first) / patch.columns.step;
                const float before = weight.values<float>()[i];
                const float after = restored.values<float>()[i];
                for (std::size_t panel = 0;
                     y < patch.rows.count && x < patch.columns.count && panel < 3; ++panel) {
                    float& greatest = expected[(y * patch.columns.count) + x].at(panel);
                    greatest = std::max(
                        greatest, std::abs(std::array{before, after, after - before}.at(panel)));
                }
            }
            for (std::size_t i = 0; i < 3 * expected.size(); ++i)
                QCOMPARE(std::abs(patch.points[i / 3].at(i % 3)), expected[i / 3].at(i % 3));
        }
    }

    void aWeightIsDescribedAsCalculatedByHand()
    {
        // Blocks of two have the scales 1 and 2, then 0.5 and none. 1.25 and 3.5 are off by 0.25
        // and 0.5.
        const Tensor weight = Tensor::from<float>({2, 4}, {7, 1.25F, -14, 3.5F, 3.5F, 1, 0, 0});
        const TensorAnalysis found = analyzed(weight, "int4:block2");
        QCOMPARE(found.stats.noise, 0.3125);
        QCOMPARE(found.bitsPerElement, 20.0);
        QCOMPARE(found.representable, (Range{-16, 14}));
        QCOMPARE(found.scales.least, (std::vector{1.0, 0.5}));
        QCOMPARE(found.scales.greatest, (std::vector{2.0, 0.5}));
        QCOMPARE(found.rmsError.greatest, (std::vector{std::sqrt(0.3125 / 4), 0.0}));
        QCOMPARE(found.dequantized.counts[found.dequantized.binning.binOf(4)], 1U);
        QCOMPARE(found.errors.counts[found.errors.binning.binOf(0)], 6U);
        QCOMPARE(totalOf(found.logScales), 3U);
    }

    void manyChannelsAreReducedWithTheirOutliers()
    {
        std::vector<float> values(100'000, 127);
        values[54'321] = 127 * 64;
        const TensorAnalysis found = analyzed(Tensor::from({100'000, 1}, values), "int8");
        QVERIFY(found.scales.greatest.size() <= ChannelSeries::maxPoints);
        QCOMPARE(found.scales.greatest[54'321 / found.scales.step], 64.0);
        QCOMPARE(found.scales.least[54'321 / found.scales.step], 1.0);
    }

    void aSummaryPredictsTheError_data()
    {
        QTest::addColumn<double>("toleranceDb");
        QTest::newRow("uint8") << 0.05;
        QTest::newRow("int8") << 0.05;
        QTest::newRow("uint4:mse") << 0.05;
        QTest::newRow("uint8:p90") << 0.05;
        QTest::newRow("uint8:channel") << 0.3;
    }

    void aSummaryPredictsTheError()
    {
        QFETCH(const double, toleranceDb);
        // As after ReLU6: much of the mass sits on two values.
        std::vector<float> values = gaussian(400'000);
        for (float& value : values)
            value = std::clamp(3 * value, 0.0F, 6.0F);
        const Tensor tensor = Tensor::from({50'000, 8}, values);
        ActivationSummary summary;
        for (std::size_t feed = 0; feed < 5; ++feed)
            summary.add(*makeCpuBackend(), tensor.rows(feed * 10'000, 10'000), feed);

        const Scheme scheme = parseScheme(QTest::currentDataTag(), Role::Activation);
        const QuantParams params =
            chooseActivationParams(summary, scheme, *makeCpuBackend()).params;
        double signal = 0;
        double noise = 0;
        for (std::size_t i = 0; i < values.size(); ++i) {
            const double scale = params.scales[i % params.scales.size()];
            const double code = std::clamp<double>(std::nearbyint(values[i] / scale),
                                                   params.codes.lowest, params.codes.highest);
            signal += values[i] * values[i];
            noise += std::pow((code * scale) - values[i], 2);
        }
        const TensorAnalysis found =
            analyzeActivation(summary, scheme, Detail::Plots, *makeCpuBackend());
        VERIFY_NEAR(found.stats.sqnr().db, 10 * std::log10(signal / noise), toleranceDb);
        QCOMPARE(found.estimated, scheme.granularity != Granularity::Tensor);
        QCOMPARE(totalOf(found.values), values.size());
    }

    void agreementPoolsSumsAndSkipsPadding()
    {
        const auto column = [](float a, float b) { return Tensor::from<float>({2, 1}, {a, b}); };
        Agreement pooled(column(6, 0), column(6, 1), {.samples = 2});
        pooled.merge({column(8, 5), column(8, -99), {.samples = 1, .padding = 1}});
        QCOMPARE(pooled.sqnr().db, 20.0);
        QCOMPARE(present(pooled.cosine()), 10 / std::sqrt(101.0));

        QCOMPARE(Agreement(column(0, 0), column(0, 1), {}).sqnr().statusName(), "no_signal");
        QCOMPARE(Agreement(column(1, 0), column(NAN, 0), {}).sqnr().statusName(), "nonfinite");
        QVERIFY(Agreement(column(1, 0), column(1, 0).reshaped({2}), {}).shapesDiffered());
    }
};

QTEST_APPLESS_MAIN(TestAnalysis)
#include "tst_analysis.moc"
