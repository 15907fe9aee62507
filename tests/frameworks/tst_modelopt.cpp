#include "engine/backends/devices.h"
#include "engine/frameworks/modelopt.h"
#include "engine/tensor/tensor_ops.h"
#include "tests/support/helpers.h"

using namespace quantscope;
using namespace quantscope::modelopt;
using namespace quantscope::test;

namespace {

using Floats = std::vector<float>;

TensorQuantizer make(const QuantizerConfig& config, const Floats& amax = {})
{
    TensorQuantizer quantizer(config, backendFor("cpu"));
    if (!amax.empty())
        quantizer.setAmax(amax);
    return quantizer;
}

Tensor vectorOf(const Floats& values)
{
    return Tensor::from({std::ssize(values)}, values);
}

Floats applied(const TensorQuantizer& quantizer, const Floats& values, Shape shape = {-1})
{
    if (shape.front() < 0)
        shape = {std::ssize(values)};
    return toVector<float>(quantizer.apply(Tensor::from(shape, values)));
}

} // namespace

class TestModelOpt : public QObject {
    Q_OBJECT
private slots:
    void workedValues()
    {
        QCOMPARE(applied(make({}, {1}), {-2, 0.5F, 0.3F}),
                 (Floats{floatOf(0xbf810204), floatOf(0x3f010204), floatOf(0x3e993265)}));
        QCOMPARE(applied(make({.narrowRange = true}, {1}), {-2}), Floats{-1});
        QCOMPARE(applied(make({.isUnsigned = true}, {1}), {0.5F}), Floats{floatOf(0x3f008081)});
        QCOMPARE(applied(make({.bits = 4}, {7}), {-9, 2.5F, 3.5F}), (Floats{-8, 2, 4}));
        QCOMPARE(applied(make({.bits = 3}, {3}), {-9, 2.5F}), (Floats{-4, 2}));
        QCOMPARE(applied(make({.isFp8 = true}, {448}), {17, 19, 500}), (Floats{16, 20, 448}));
        QCOMPARE(applied(make({.isFp8 = true}, {0}), {0.3F}), Floats{floatOf(0x3e924925)});
        QCOMPARE(applied(make({}, {0}), {0.3F}), Floats{0});
        VERIFY_CONTAINS(errorOf([] { return applied(make({.isUnsigned = true}), {-1}); }),
                        "negative");
    }

    void keepsTheTypeAndTakesEmptyTensors()
    {
        for (const DType type : {DType::Float16, DType::BFloat16}) {
            const Tensor result =
                make({.bits = 4}, {7}).forward(convert(vectorOf({2.5F, -9}), type));
            QCOMPARE(result.dtype(), type);
            QCOMPARE(toVector<float>(result), (Floats{2, -8}));
        }
        TensorQuantizer quantizer = make({.axes = {0}});
        quantizer.setCalibrating(true);
        QCOMPARE(quantizer.forward(Tensor::from<float>({0, 3}, {})).shape(), (Shape{0, 3}));
        VERIFY_CONTAINS(errorOf([&] { quantizer.loadCalibratedAmax(); }),
                        "Nothing has been collected");
    }

    void axesAndBlocks()
    {
        // With 2 bits every value becomes 0 or its group's amax.
        QCOMPARE(applied(make({.bits = 2, .axes = {-1}}), {4, 1, 3, 8}, {2, 2}),
                 (Floats{4, 0, 4, 8}));
        QCOMPARE(applied(make({.bits = 2, .axes = {0, 2}}), {4, 1, 3, 8, 1, 2, 8, 2}, {2, 2, 2}),
                 (Floats{4, 0, 4, 8, 0, 2, 8, 2}));
        QCOMPARE(applied(make({.bits = 2, .blockSize = 2}), {4, 3, 1, 8, 2}),
                 (Floats{4, 4, 0, 8, 2}));
        VERIFY_CONTAINS(
            errorOf([] { return applied(make({.blockSize = 2}, {1, 2}), {4, 3, 1, 8, 2}); }),
            "needs 3");
    }

    void collectsAndThenLoads()
    {
        TensorQuantizer quantizer = make({.axes = {0}});
        quantizer.setCalibrating(true);
        quantizer.setQuantizing(false);
        QCOMPARE(toVector<float>(quantizer.forward(vectorOf({0.3F, -5}))), (Floats{0.3F, -5}));
        std::ignore = quantizer.forward(vectorOf({-2, 1}));
        QVERIFY(quantizer.amax().empty());
        quantizer.loadCalibratedAmax();
        QCOMPARE(quantizer.amax(), (Floats{2, 5}));
        VERIFY_CONTAINS(errorOf([&] { return quantizer.forward(vectorOf({1, NAN})); }), "NaN");
        VERIFY_CONTAINS(errorOf([&] { quantizer.setAmax({1}); }), "Reset it first");
        quantizer.resetAmax();
        QVERIFY(quantizer.amax().empty());
        VERIFY_CONTAINS(errorOf([&] { quantizer.setAmax({-1}); }), "not negative");

        TensorQuantizer whole = make({});
        whole.setCalibrating(true);
        std::ignore = whole.forward(vectorOf({1, -2, 3, -4, 100}));
        whole.loadCalibratedAmax(RangeMethod::Percentile, 75);
        QCOMPARE(whole.amax(), Floats{4});
    }

    void aConstantAmaxWins()
    {
        const TensorQuantizer quantizer = make({.isFp8 = true, .constantAmax = 448}, {1});
        QCOMPARE(quantizer.amax(), Floats{448});
        QCOMPARE(applied(quantizer, {17}), Floats{16});
        VERIFY_CONTAINS(errorOf([] { return make({.constantAmax = 0}); }), "positive");
    }

    void thePreQuantScaleComesFirstEvenWhenDisabled()
    {
        TensorQuantizer quantizer = make({.bits = 4}, {7});
        quantizer.setPreQuantScale(vectorOf({2, 0.5F}));
        QCOMPARE(applied(quantizer, {1.2F, 5, 9, 7}, {2, 2}), (Floats{2, 2, 7, 4}));
        quantizer.setEnabled(false);
        QCOMPARE(applied(quantizer, {1.2F, 5}), (Floats{2.4F, 2.5F}));
        VERIFY_CONTAINS(errorOf([&] { return applied(quantizer, {1, 2, 3}); }), "broadcast");
    }

    void theGradientPassesOrIsClipped()
    {
        const Tensor input = vectorOf({-3, 2, 2.5F});
        const Tensor gradient = vectorOf({1, 2, 3});
        QCOMPARE(toVector<float>(make({}, {2}).backward(input, gradient)), (Floats{1, 2, 3}));
        TensorQuantizer clipped = make({.passThroughBackward = false}, {2});
        QCOMPARE(toVector<float>(clipped.backward(input, gradient)), (Floats{0, 2, 0}));
        clipped.setPreQuantScale(vectorOf({0.75F}));
        QCOMPARE(toVector<float>(clipped.backward(input, gradient)), (Floats{0, 1.5F, 2.25F}));
    }

    void inSequence()
    {
        SequentialQuantizer sequence(
            {make({.bits = 4}, {7}), make({.bits = 2, .passThroughBackward = false}, {5})});
        // 2.6 -> 3 -> 5, and 5.4 -> 5, which the second does not clip.
        QCOMPARE(toVector<float>(sequence.forward(vectorOf({2.4F, 2.6F}))), (Floats{0, 5}));
        QCOMPARE(toVector<float>(sequence.backward(vectorOf({5.4F, 5.6F}), vectorOf({1, 1}))),
                 (Floats{1, 0}));
        QCOMPARE(sequence.amax(), Floats{7});
        sequence.setEnabled(false);
        QCOMPARE(toVector<float>(sequence.forward(vectorOf({2.4F}))), Floats{2.4F});
    }

    void theStateIsSavedAndRestored()
    {
        TensorQuantizer saved = make({.bits = 4, .narrowRange = true, .axes = {1}}, {0.1F, 7});
        saved.setPreQuantScale(vectorOf({2}));
        TensorQuantizer restored = make({});
        restored.restore(parseState(toJson(saved.state())));
        QCOMPARE(restored.state(), saved.state());
        QCOMPARE(parseState(
                     contentOf(sourceFile("tests/fixtures/quantizer_state_v1.json")).toStdString()),
                 saved.state());
        VERIFY_CONTAINS(errorOf([] { return parseState(R"({"version": 2})"); }), "version 2");
        VERIFY_CONTAINS(errorOf([] { return parseState(R"({"version": 1})"); }), "bits");
    }

    void backEndsAreFoundByName()
    {
        const TensorQuantizer quantizer = make({.backend = "bound"});
        registerBackend("bound", [](const Tensor& /*input*/, const TensorQuantizer& own) {
            return vectorOf({own.maxBound()});
        });
        QVERIFY(isRegisteredBackend("bound"));
        QCOMPARE(applied(quantizer, {1}), Floats{127});
        VERIFY_CONTAINS(errorOf([] { return findBackend("bond"); }), "There are 'bound'");
        unregisterBackend("bound");
        VERIFY_CONTAINS(errorOf([&] { return applied(quantizer, {1}); }), "No back end 'bound'");
        VERIFY_CONTAINS(errorOf([] { registerBackend("", {}); }), "needs a name");
        VERIFY_CONTAINS(errorOf([] { registerBackend("empty", {}); }), "needs a function");
    }
};

QTEST_APPLESS_MAIN(TestModelOpt)
#include "tst_modelopt.moc"
