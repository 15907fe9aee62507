#include "engine/plan/integer_bias.h"
#include "engine/plan/layer_patterns.h"
#include "engine/plan/recipe_edits.h"
#include "engine/plan/recipe_file.h"
#include "tests/support/helpers.h"

using namespace quantscope;
using namespace quantscope::test;

namespace {

using Places = std::vector<std::size_t>;

std::vector<Layer> someLayers()
{
    return {{.id = "/a/b/Conv", .op = "Conv", .weights = {{"shared"}}},
            {.id = "x[0]", .op = "Conv", .weights = {{"shared"}}},
            {.id = "x0", .op = "Gemm", .weights = {{"w"}}}};
}

LayerSchemes schemesOf(const char* weights, const char* activations)
{
    return {parseScheme(weights, Role::Weight), parseScheme(activations, Role::Activation)};
}

QString summaryOf(const Recipe& recipe, bool hasData = true)
{
    QStringList parts;
    for (const LayerSchemes& schemes : schemesByLayer(recipe, someLayers(), hasData))
        parts << QString::fromStdString(concat(infoOf(schemes.weights.format).name, '/',
                                               infoOf(schemes.activations.format).name));
    return parts.join(' ');
}

} // namespace

class TestRecipe : public QObject {
    Q_OBJECT
private slots:
    void patternsMatch()
    {
        const std::vector<Layer> layers = someLayers();
        const LayerPatterns patterns(layers);
        QCOMPARE(patterns.match("x[0]"), Places{1});
        QCOMPARE(patterns.match("x[0-9]"), Places{2});
        QCOMPARE(patterns.match("/a*"), Places{0});
        QCOMPARE(patterns.match("shared"), (Places{0, 1}));
        QCOMPARE(patterns.match("OP:gemm"), Places{2});
        VERIFY_CONTAINS(errorOf([&] { return patterns.match("Conv"); }),
                        "nearest names are '/a/b/Conv'");
    }

    void theVersion1FixtureOpensWhole()
    {
        const Recipe recipe = loadRecipe(sourceFile("tests/fixtures/recipe_v1.json"));
        const Scheme blocks{Format::Int4, Granularity::Block, {}, 32, false, RangeMethod::Mse};
        const Recipe expected{
            {Format::Int8, Granularity::Channel},
            Scheme{
                Format::UInt8, Granularity::Tensor, {}, 0, false, RangeMethod::Percentile, 99.99},
            {{"*.pw", blocks, {}}, {"op:Gemm", Scheme(), Scheme()}},
            TargetCpu::Any};
        QCOMPARE(recipe, expected);
        QCOMPARE(parseRecipe(toJson(recipe)), expected);
    }

    void theVersion4FixtureOpensWhole()
    {
        const Path path = sourceFile("tests/fixtures/recipe_v4.json");
        const Recipe recipe = loadRecipe(path);
        QCOMPARE(recipe.floatType, DType::Float16);
        QCOMPARE(recipe.typeRules, (std::vector<TypeRule>{{"op:Softmax", DType::Float32}}));
        QCOMPARE(toJson(recipe), contentOf(path).toStdString());
    }

    void theVersion3FixtureOpensWhole()
    {
        const Path path = sourceFile("tests/fixtures/recipe_v3.json");
        const Recipe recipe = loadRecipe(path);
        QCOMPARE(recipe.rules, (std::vector<Rule>{{"tensor:stem_output", {}, Scheme()}}));
        QCOMPARE(toJson(recipe), contentOf(path).toStdString());
    }

    void theVersion2FixtureOpensWhole()
    {
        const Recipe recipe = loadRecipe(sourceFile("tests/fixtures/recipe_v2.json"));
        QCOMPARE(recipe.form, Form::QOperator);
        QVERIFY(present(recipe.activations).isPerToken());
        QCOMPARE(recipe.recover, (RecoverySteps{.smooth = true, .rotate = true}));
        const Scheme roomy{.format = Format::UInt8,
                           .symmetric = false,
                           .method = RangeMethod::Headroom,
                           .headroom = 25};
        QCOMPARE(
            recipe.rules,
            (std::vector<Rule>{{"op:Conv", {}, Scheme(), Form::Storage}, {"head", {}, roomy}}));
        QCOMPARE(parseRecipe(toJson(recipe)), recipe);
        VERIFY_CONTAINS(toJson(recipe).c_str(), R"("version": 2)");
        // What needs nothing new can still be opened by the release before.
        VERIFY_CONTAINS(toJson(Recipe()).c_str(), R"("version": 1)");
    }

    void applyingACardKeepsTheRulesForms()
    {
        const Recipe mixed{.rules = {{.match = "x0", .form = Form::Storage}}};
        for (const Recipe& edited :
             {applyToAll(mixed, someLayers(), schemesOf("int4", "none"), true),
              applyToLayers(mixed, someLayers(), {2}, schemesOf("int4", "none"), true)}) {
            const LayerSchemes last = schemesByLayer(edited, someLayers(), true).back();
            QCOMPARE(last.weights.format, Format::Int4);
            QCOMPARE(last.form, Form::Storage);
        }
    }

    void textAsEditorsSaveItIsRead()
    {
        QCOMPARE(parseRecipe("\xef\xbb\xbf{\r\n\t\"weights\": \"int4\"\r\n}\r\n").weights.format,
                 Format::Int4);
        QCOMPARE(parseRecipe("{}"), Recipe());
    }

    void aFaultIsNamed_data()
    {
        QTest::addColumn<QString>("cause");
        QTest::newRow(" ") << "empty";
        QTest::newRow(R"({"weights": })") << "line 1, column 13";
        QTest::newRow("[]") << "must be a JSON object";
        QTest::newRow(R"({"version": 5, "novel": 1})") << "of version 5";
        QTest::newRow(R"({"weigths": 1})") << "unknown key 'weigths'";
        QTest::newRow(R"({"weights": 8})") << "'weights' must be a string";
        QTest::newRow(R"({"rules": [], "rules": []})") << "given twice";
        QTest::newRow(R"({"rules": [{"weights": "int8"}]})") << "rule 1: it has no 'match'";
        QTest::newRow("[[[[[[[[[[[[[[[[") << "nested";
    }

    void aFaultIsNamed()
    {
        QFETCH(const QString, cause);
        VERIFY_CONTAINS(errorOf([] { return parseRecipe(QTest::currentDataTag()); }), cause);
    }

    void untickingAndTickingRestoresTheSchemes()
    {
        const Recipe custom = applyToLayers({}, someLayers(), {1}, schemesOf("int4", "int8"), true);
        QCOMPARE(summaryOf(custom), "int8/uint8 int4/int8 int8/uint8");
        const Recipe off = setQuantized(custom, someLayers(), {0, 1}, false, true);
        QCOMPARE(summaryOf(off), "none/none none/none int8/uint8");
        QCOMPARE(setQuantized(off, someLayers(), {0, 1}, true, true), custom);
    }

    void tickingOverridesAPattern()
    {
        const Recipe recipe{.rules = {{"op:Conv", Scheme(), Scheme()}}};
        QCOMPARE(summaryOf(setQuantized(recipe, someLayers(), {1}, true, true)),
                 "none/none int8/uint8 int8/uint8");
    }

    void applyingToAllKeepsUntickedLayersFloat()
    {
        const Recipe recipe{
            .rules = {{"x0", Scheme(), Scheme()}, {"x[0]", Scheme{Format::UInt8}, {}}}};
        QCOMPARE(summaryOf(applyToAll(recipe, someLayers(), schemesOf("int4", "int8"), true)),
                 "int4/int8 int4/int8 none/none");
    }

    void editsWithoutDataLeaveActivationsToLater()
    {
        Recipe recipe = applyToAll({}, someLayers(), schemesOf("int4", "none"), false);
        recipe = applyToLayers(recipe, someLayers(), {0}, schemesOf("uint4", "none"), false);
        QCOMPARE(summaryOf(recipe, false), "uint4/none int4/none int4/none");
        QCOMPARE(summaryOf(recipe, true), "uint4/uint8 int4/uint8 int4/uint8");
    }

    void theOverflowGuardLeavesRoomForTheProducts()
    {
        const std::vector bias{0.0F, -1000.0F};
        const std::vector<float> least = leastWeightScales(bias, 0.5F, 2, 100);
        QCOMPARE(least[0], 0.0F);
        const std::int64_t code = quantizeBias(bias, 0.5F, std::array{1.0F, least[1]}).codes[1];
        const std::int64_t room = (1LL << 31) - 1 - (100LL * 255 * 255);
        QVERIFY(-code <= room && -code > room / 1000 * 999);
    }
};

QTEST_APPLESS_MAIN(TestRecipe)
#include "tst_recipe.moc"
