#include "engine/tensor/tensor_ops.h"
#include "tests/support/helpers.h"

#include <QFloat16>

using namespace quantscope;
using namespace quantscope::test;

class TestTensor : public QObject {
    Q_OBJECT
private slots:
    void everyFloat16WidensAsQtDoes()
    {
        for (std::uint32_t each = 0; each <= 0xffff; ++each) {
            const auto bits = static_cast<std::uint16_t>(each);
            const float expected = std::bit_cast<qfloat16>(bits);
            if (std::isnan(expected)) {
                QVERIFY(std::isnan(fromFloat16(bits)));
                continue;
            }
            QVERIFY(fromFloat16(bits) == expected);
            QCOMPARE(toFloat16(expected), bits);
        }
    }

    void narrowingRoundsTiesToEven()
    {
        QCOMPARE(toFloat16(1 + 0x1p-11F), 0x3c00);
        QCOMPARE(toFloat16(1 + 0x3p-11F), 0x3c02);
        QCOMPARE(toFloat16(65520), 0x7c00);
        QCOMPARE(toBFloat16(1 + 0x1p-8F), 0x3f80);
        QCOMPARE(toBFloat16(1 + 0x3p-8F), 0x3f82);
    }

    void transposes()
    {
        const Tensor tensor = Tensor::from<std::int32_t>({2, 1, 3}, {1, 2, 3, 4, 5, 6});
        const Tensor turned = transpose(tensor, {2, 0, 1});
        QCOMPARE(turned.shape(), (Shape{3, 2, 1}));
        QCOMPARE(toVector<std::int32_t>(turned), (std::vector{1, 4, 2, 5, 3, 6}));
    }

    void refusesWhatDoesNotFit()
    {
        QVERIFY(!errorOf([] {
                     return convert(Tensor::from<std::int64_t>({1}, {1LL << 40}), DType::Int32);
                 }).isEmpty());
        QVERIFY(!errorOf([] { return elementCount({1LL << 40, 1LL << 40}); }).isEmpty());
        QVERIFY(!errorOf([] { return Tensor::from<float>({2, 2}, {1, 2, 3}); }).isEmpty());
    }
};

QTEST_APPLESS_MAIN(TestTensor)
#include "tst_tensor.moc"
