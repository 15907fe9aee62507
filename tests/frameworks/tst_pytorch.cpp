#include "engine/backends/devices.h"
#include "engine/frameworks/pytorch.h"
#include "engine/tensor/tensor_ops.h"
#include "tests/support/helpers.h"

using namespace quantscope;
using namespace quantscope::pytorch;
using namespace quantscope::test;

namespace {

const Backend& cpu()
{
    static const std::shared_ptr<const Backend> backend = backendFor("cpu");
    return *backend;
}

Tensor example()
{
    return Tensor::from<float>({2, 3}, {1, 2, 3, 4, 5, 6});
}

Tensor exampleScales()
{
    return Tensor::from<double>({3}, {0.125, 0.25, 0.5});
}

Tensor exampleZeroPoints()
{
    return Tensor::from<std::int64_t>({3}, {10, 20, 30});
}

} // namespace

class TestPyTorch : public QObject {
    Q_OBJECT
private slots:
    void perChannelComesBackExactly()
    {
        const QTensor quantized =
            AffineQuantizer::perChannel(Format::Int8, exampleScales(), exampleZeroPoints(), 1)
                .quantize(example(), cpu());
        QCOMPARE(quantized.codes(), (std::vector{18, 28, 36, 42, 40, 42}));
        QCOMPARE(quantized.quantizer().scheme(), QScheme::PerChannelAffine);
        QCOMPARE(quantized.quantizer().axis(), 1);
        QCOMPARE(quantized.quantizer().scales(), (std::vector{0.125, 0.25, 0.5}));
        QCOMPARE(quantized.quantizer().zeroPoints(), (std::vector{10.0, 20.0, 30.0}));
        QCOMPARE(toVector<float>(quantized.dequantize(cpu())), toVector<float>(example()));
        std::vector<float> buffer(6);
        quantized.dequantizeInto(buffer, cpu());
        QCOMPARE(buffer, toVector<float>(example()));
        VERIFY_CONTAINS(
            errorOf([&] { quantized.dequantizeInto(std::span(buffer).first(5), cpu()); }),
            "5 values");
    }

    void floatZeroPointsAreAddedBeforeRounding()
    {
        const AffineQuantizer quantizer =
            AffineQuantizer::perChannel(Format::UInt4, Tensor::from<float>({2}, {1, 2}),
                                        Tensor::from<float>({2}, {0.75F, 0.25F}), 0);
        QCOMPARE(quantizer.scheme(), QScheme::PerChannelAffineFloatQParams);
        const QTensor quantized = quantizer.quantize(example(), cpu());
        QCOMPARE(quantized.codes(), (std::vector{2, 3, 4, 2, 3, 3}));
        QCOMPARE(toVector<float>(quantized.dequantize(cpu())),
                 (std::vector{1.25F, 2.25F, 3.25F, 3.5F, 5.5F, 5.5F}));
    }

    void subByteStorage()
    {
        const Tensor values = Tensor::from<float>({3, 3}, {0, 1, 2, 3, 4, 5, 6, 7, 8});
        const QTensor four =
            AffineQuantizer::perTensor(Format::UInt4, 1, 0).quantize(values, cpu());
        QCOMPARE(four.quantizer().scheme(), QScheme::PerTensorAffine);
        QVERIFY(std::ranges::equal(four.packed().values<std::uint8_t>(),
                                   std::array{0x10, 0x32, 0x54, 0x76, 0x08}));
        QCOMPARE(four.packedBytes(), 5U);
        QCOMPARE(four.rowAlignedBytes(), 6U);
        const QTensor two = AffineQuantizer::perTensor(Format::UInt2, 1, 0)
                                .quantize(values.reshaped({9, 1}), cpu());
        QCOMPARE(two.packedBytes(), 3U);
        QCOMPARE(two.rowAlignedBytes(), 9U);
    }

    void wrapsTheCallersMemory()
    {
        std::array<std::int8_t, 8> memory{1, 2, 3, 4, 5, 6, 7, 8};
        const AffineQuantizer quantizer = AffineQuantizer::perTensor(Format::Int8, 0.5, 1);
        std::vector<void*> deleted;
        const auto deleter = [&deleted](void* data) { deleted.push_back(data); };
        {
            const QTensor columns = quantizer.wrap(memory.data(), {3, 2}, {1, 4}, deleter);
            QCOMPARE(columns.data(), memory.data());
            memory[4] = 11;
            QCOMPARE(QTensor(columns).codes(), (std::vector{1, 11, 2, 6, 3, 7}));
            QCOMPARE(toVector<float>(columns.dequantize(cpu())),
                     (std::vector{0.0F, 5.0F, 0.5F, 2.5F, 1.0F, 3.0F}));
            VERIFY_CONTAINS(
                errorOf([&] { return quantizer.wrap(memory.data(), {3, 2}, {1}, deleter); }),
                "rank");
            QVERIFY(deleted.empty());
        }
        QCOMPARE(deleted, std::vector<void*>{memory.data()});
        const AffineQuantizer nibbles = AffineQuantizer::perTensor(Format::UInt4, 1, 0);
        QCOMPARE(nibbles.wrap(memory.data(), {2, 2}, {2, 1}).codes(), (std::vector{1, 0, 2, 0}));
        VERIFY_CONTAINS(errorOf([&] { return nibbles.wrap(memory.data(), {2, 2}, {1, 2}); }),
                        "row-major");
    }

    void refusesParametersByName()
    {
        const auto perChannel = [](const Tensor& scales, const Tensor& zeroPoints, int axis = 1) {
            return errorOf([&] {
                return AffineQuantizer::perChannel(Format::Int8, scales, zeroPoints, axis)
                    .quantize(example(), cpu());
            });
        };
        VERIFY_CONTAINS(perChannel(exampleScales().reshaped({1, 3}), exampleZeroPoints()),
                        "scales have the rank 2");
        VERIFY_CONTAINS(perChannel(exampleScales(), exampleZeroPoints().rows(0, 2)),
                        "zero points have the shape [2]");
        VERIFY_CONTAINS(perChannel(exampleScales(), exampleZeroPoints(), 0),
                        "scales have the shape [3], but the scheme needs [2]");
        VERIFY_CONTAINS(perChannel(exampleScales(), exampleZeroPoints(), 2), "no axis 2");
        VERIFY_CONTAINS(perChannel(exampleScales(), exampleZeroPoints(), -1), "negative");
        VERIFY_CONTAINS(perChannel(exampleZeroPoints(), exampleZeroPoints()), "scales are int64");
        VERIFY_CONTAINS(errorOf([] { return AffineQuantizer::perTensor(Format::UInt8, 1, 256); }),
                        "outside uint8");
        VERIFY_CONTAINS(errorOf([] { return AffineQuantizer::perTensor(Format::UInt8, -1, 0); }),
                        "positive");
        VERIFY_CONTAINS(errorOf([] { return AffineQuantizer::perTensor(Format::Fp4, 1, 0); }),
                        "integer");
    }

    void theDecomposedPair()
    {
        const DecomposedChannels channels{exampleScales(), std::nullopt, 1, Format::Int8,
                                          CodeRange{-7, 15}};
        const Tensor codes = channels.quantize(example(), cpu());
        QCOMPARE(toVector<int>(codes), (std::vector{8, 8, 6, 15, 15, 12}));
        const Tensor restored = channels.dequantize(codes, cpu(), DType::Float16);
        QCOMPARE(restored.dtype(), DType::Float16);
        QCOMPARE(toVector<float>(restored), (std::vector{1.0F, 2.0F, 3.0F, 1.875F, 3.75F, 6.0F}));

        DecomposedChannels wide = channels;
        wide.limits = {-129, 127};
        VERIFY_CONTAINS(errorOf([&] { return wide.quantize(example(), cpu()); }),
                        "-129..127 does not fit int8");
        VERIFY_CONTAINS(errorOf([&] { return channels.dequantize(example(), cpu()); }),
                        "codes are float32");
    }
};

QTEST_APPLESS_MAIN(TestPyTorch)
#include "tst_pytorch.moc"
