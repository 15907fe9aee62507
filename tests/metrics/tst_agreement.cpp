#include "engine/metrics/agreement.h"
#include "engine/metrics/answers.h"
#include "tests/support/helpers.h"

#include <cmath>

using namespace quantscope;

namespace {

Tensor row(const std::vector<float>& values)
{
    return Tensor::from({1, std::ssize(values)}, values);
}

} // namespace

class TestAgreement : public QObject {
    Q_OBJECT
private slots:
    void anEvenErrorNeedsNoMargin()
    {
        Agreement total;
        for (int i = 0; i < 4; ++i)
            total.merge({row({10}), row({11}), {}});
        VERIFY_NEAR(total.cautiousSqnr().db, 20.0, 1e-9);
    }

    void anErrorOfOneFeedCountsThreeTimes()
    {
        Agreement total(row({10}), row({12}), {});
        for (int i = 0; i < 3; ++i)
            total.merge({row({10}), row({10}), {}});
        VERIFY_NEAR(total.sqnr().db, 20.0, 1e-9);
        VERIFY_NEAR(total.cautiousSqnr().db, 10 * std::log10(400.0 / 12), 1e-9);
    }

    void confidentProbabilitiesCountAsIfOneWereATie()
    {
        // The odds are divided by 3, which would turn a tie into 0.25 and 0.75.
        Agreement softmax;
        Agreement sigmoid;
        for (int i = 0; i < 2; ++i) {
            softmax.merge({row({1e-6F, 1}), row({3e-6F, 1}), {}});
            sigmoid.merge({row({0.9999F}), row({0.9997F}), {}});
        }
        QVERIFY(softmax.sqnr().db > 100);
        VERIFY_NEAR(softmax.cautiousSqnr().db, 10 * std::log10(2 / 0.125), 0.01);
        VERIFY_NEAR(sigmoid.cautiousSqnr().db, 10 * std::log10(2 / 0.0625), 0.01);
    }

    void mcNemarsTestIsTheBinomialTail()
    {
        // 1 + 10 of 1,024, on each side.
        VERIFY_NEAR((Answers{.broken = 9, .mended = 1}.pValue()), 22.0 / 1024, 1e-12);
        QCOMPARE(Answers().pValue(), 1.0);
        // By the normal approximation, 99 / sqrt(10,000) deviations.
        VERIFY_NEAR((Answers{.broken = 5050, .mended = 4950}.pValue()), 0.3222, 1e-3);
    }
};

QTEST_APPLESS_MAIN(TestAgreement)
#include "tst_agreement.moc"
