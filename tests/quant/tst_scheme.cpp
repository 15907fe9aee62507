#include "engine/quant/quantizer.h"
#include "tests/support/helpers.h"

using namespace quantscope;
using namespace quantscope::test;

class TestScheme : public QObject {
    Q_OBJECT
private slots:
    void parsesAndPrints_data()
    {
        QTest::addColumn<QString>("asWeight");
        QTest::addColumn<QString>("asActivation");
        QTest::newRow("int8") << "int8:channel" << "int8";
        QTest::newRow("nvfp4:block16") << "nvfp4" << "nvfp4";
        QTest::newRow("block32@0:MXFP8") << "mxfp8:block32@0" << "mxfp8:block32@0";
        QTest::newRow("int16:codes=-9..9:range=-2..2")
            << "int16:channel:amax=2:codes=-9..9" << "int16:amax=2:codes=-9..9";
        QTest::newRow("uint2:range=-1e+3..+0.1")
            << "uint2:channel:range=-1000..0.1" << "uint2:range=-1000..0.1";
        QTest::newRow("int4:block128:mse+fp8e4m3:tensor")
            << "int4:block128:mse+fp8e4m3:tensor" << "int4:block128:mse+fp8e4m3";
        QTest::newRow("NONE") << "none" << "none";
        QTest::newRow("MSE:asym:Block32:int4")
            << "int4:block32:asym:mse" << "int4:block32:asym:mse";
        QTest::newRow("uint8:asym:minmax:tensor") << "uint8:tensor" << "uint8";
        QTest::newRow("uint4:sym:channel@-1:p99.99")
            << "uint4:channel@-1:sym:p99.99" << "uint4:channel@-1:sym:p99.99";
    }

    void parsesAndPrints()
    {
        for (const auto& [role, column] :
             {std::pair(Role::Weight, "asWeight"), std::pair(Role::Activation, "asActivation")}) {
            const Scheme scheme = parseScheme(QTest::currentDataTag(), role);
            QTEST(QString::fromStdString(toString(scheme, role)), column);
            QCOMPARE(parseScheme(toString(scheme, role), role), scheme);
        }
    }

    void namesTheFault_data()
    {
        QTest::addColumn<QString>("cause");
        QTest::newRow("int8:") << "a part is empty";
        QTest::newRow("channel") << "names no format";
        QTest::newRow("int8:int8") << "format is given twice";
        QTest::newRow("int8:sym:asym") << "symmetry is given twice";
        QTest::newRow("int8:block0") << "block size";
        QTest::newRow("int8:channel@x") << "after the @";
        QTest::newRow("int8:p101") << "at most 100";
        QTest::newRow("int8:pnan") << "pnan";
        QTest::newRow("int8:narrow:full") << "code range is given twice";
        QTest::newRow("int8:mse:amax=1") << "range method is given twice";
        QTest::newRow("int8:amax=-1") << "not negative";
        QTest::newRow("int8:amax=1e39") << "finite";
        QTest::newRow("int8:range=2..1") << "the lower first";
        QTest::newRow("int4:codes=-9..7") << "from -8 to 7";
        QTest::newRow("int8:codes=1..9") << "zero point of 0";
        QTest::newRow("int2:reduced") << "more codes";
        QTest::newRow("fp8e4m3:asym") << "no zero point";
        QTest::newRow("fp4:narrow") << "only integer formats";
        QTest::newRow("nvfp4:channel") << "blocks of 16";
        QTest::newRow("mxfp4:amax=1") << "none can be fixed";
        QTest::newRow("int8:dynamic") << "only activations";
        QTest::newRow("int8:headroom=25") << "only activations";
        QTest::newRow("int8:headroom=0") << "above 0";
        QTest::newRow("int8+") << "a part is empty";
        QTest::newRow("none+int8") << "cannot be joined";
        QTest::newRow("none:mse") << "no other part";
    }

    void namesTheFault()
    {
        QFETCH(const QString, cause);
        VERIFY_CONTAINS(errorOf([] { return parseScheme(QTest::currentDataTag(), Role::Weight); }),
                        cause);
    }

    void choosesScales_data()
    {
        QTest::addColumn<float>("lower");
        QTest::addColumn<float>("upper");
        QTest::addColumn<float>("scale");
        QTest::addColumn<int>("zeroPoint");
        QTest::newRow("int8") << -1.0F << 254.0F << 2.0F << 0;
        QTest::newRow("int4") << -3.5F << 1.0F << 0.5F << 0;
        QTest::newRow("uint8") << -10.0F << 500.0F << 2.0F << 5;
        QTest::newRow("uint8:asym") << 100.0F << 510.0F << 2.0F << 0;
        QTest::newRow("uint8:sym") << -254.0F << 1.0F << 2.0F << 128;
        QTest::newRow("int8:asym") << -510.0F << -3.0F << 2.0F << 127;
        QTest::newRow("uint4:sym") << -1.0F << 14.0F << 2.0F << 8;
        QTest::newRow("uint4") << 0.0F << 0.0F << 1.0F << 0;
    }

    void choosesScales()
    {
        QFETCH(const float, lower);
        QFETCH(const float, upper);
        const Affine affine = affineFor(
            {lower, upper},
            scaleRuleFor(parseScheme(QTest::currentDataTag(), Role::Weight), Role::Weight));
        QTEST(affine.scale, "scale");
        QTEST(affine.zeroPoint, "zeroPoint");
    }

    void onlySymmetricInt8WeightsAreNarrow()
    {
        const auto lowest = [](const char* text, Role role) {
            return scaleRuleFor(parseScheme(text, role), role).codes.lowest;
        };
        QCOMPARE(lowest("int8", Role::Weight), -127);
        QCOMPARE(lowest("int8", Role::Activation), -128);
        QCOMPARE(lowest("int8:asym", Role::Weight), -128);
        QCOMPARE(lowest("int4", Role::Weight), -8);
    }

    void countsScalesAndZeroPointsInTheBits()
    {
        const auto bits = [](const char* text) {
            return Quantizer::fit(parseScheme(text, Role::Weight), Role::Weight, {2, 40}, {0, 1})
                .storedBits();
        };
        QCOMPARE(bits("int8"), (80 * 8) + (2 * 32));
        QCOMPARE(bits("uint4:block32"), (80 * 4) + (4 * 36));
        QCOMPARE(bits("nvfp4"), (80 * 4) + (6 * 8) + 32);
        QCOMPARE(bits("mxfp8"), (80 * 8) + (4 * 8));
    }

    void aNewPartDropsWhatConflictsWithIt()
    {
        const auto changed = [](const char* text, const char* part) {
            return toString(withPart(parseScheme(text, Role::Activation), part, Role::Activation),
                            Role::Activation);
        };
        QCOMPARE(changed("int8:channel:asym:mse:narrow+int4", "int16"),
                 "int16:channel:asym:mse:narrow+int4");
        QCOMPARE(changed("int8:channel:asym:mse:narrow", "fp4"), "fp4:channel:mse");
        QCOMPARE(changed("int8:channel:mse", "mxfp8"), "mxfp8");
        QCOMPARE(changed("uint8:mse", "dynamic"), "uint8:dynamic");
        QCOMPARE(changed("uint8:dynamic", "minmax"), "uint8");
        QCOMPARE(changed("uint8:reduced", ""), "uint8");
    }
};

QTEST_APPLESS_MAIN(TestScheme)
#include "tst_scheme.moc"
