#include "engine/backends/cpu/cpu_backend.h"
#include "engine/workspace/exporting.h"
#include "engine/workspace/preview.h"
#include "engine/workspace/workspace.h"
#include "tests/support/graphs.h"
#include "tests/support/helpers.h"

#include <future>
#include <utility>

using namespace quantscope;
using namespace quantscope::test;

namespace {

Workspace sampleWorkspace()
{
    return Workspace::open(sourceFile("resources/sample/model.onnx"), makeCpuBackend())
        .withData({sourceFile("resources/sample/calibration.npz"), 32});
}

} // namespace

class TestWorkspace : public QObject {
    Q_OBJECT
private slots:
    void changingSchemesRunsNoInference()
    {
        int calibrations = 0;
        const Job job{[&](const Progress& progress) {
                          calibrations +=
                              progress.stage == "Calibrating" && progress.done == 0 ? 1 : 0;
                      },
                      {}};
        const Workspace workspace = sampleWorkspace();
        QCOMPARE(workspace.plan({.activations = Scheme()}, job).quantized.size(), 14U);
        QCOMPARE(calibrations, 0);
        for (const char* text : {"uint8", "int8:entropy", "uint4:mse", "uint8:channel:p99"}) {
            const Scheme scheme = parseScheme(text, Role::Activation);
            QCOMPARE(workspace.plan({.activations = scheme}, job).quantized.size(), 14U);
            QVERIFY(workspace.withBackend(makeCpuBackend())
                        .analyze(3, {{}, scheme}, Detail::Plots, job)[Part::Input]
                        .analysis);
        }
        QCOMPARE(calibrations, 1);
    }

    void aPreviewHasTheSizeOfTheFile_data()
    {
        QTest::addColumn<QString>("ofSecond");
        QTest::newRow("the two layers share their codes") << "int8:channel";
        QTest::newRow("each has its own") << "int8:tensor";
        QTest::newRow("one stays float") << "none";
    }

    /// The normalization, which is folded away, has half as many bytes as the weights' codes.
    void aPreviewHasTheSizeOfTheFile()
    {
        QFETCH(const QString, ofSecond);
        const Tensor ones = Tensor::from({2048}, std::vector(2048, 1.0F));
        const Scratch folder;
        const auto model = std::make_shared<Model>(
            graphOf({1, 256},
                    {{"MatMul", {"x", "w"}, {"a"}, {}, "first"},
                     {"MatMul", {"a", "w"}, {"b"}, {}, "second"},
                     {"MatMul", {"b", "narrow"}, {"c"}, {}, "third"},
                     {"Gemm", {"c", "wide"}, {"d"}, {}, "fourth"},
                     {"BatchNormalization", {"d", "gain", "bias", "mean", "variance"}, {"y"}}},
                    {{"w", Tensor::from({256, 256}, gaussian(65'536))},
                     {"narrow", Tensor::from({256, 4}, gaussian(1024))},
                     {"wide", Tensor::from({4, 2048}, gaussian(8192))},
                     {"gain", ones},
                     {"bias", ones},
                     {"mean", ones},
                     {"variance", ones}}));
        const Workspace workspace(model, makeCpuBackend());
        Recipe recipe{.weights = parseScheme("int8:channel", Role::Weight)};
        recipe.rules.push_back({"second", parseScheme(ofSecond.toStdString(), Role::Weight)});
        static_cast<void>(workspace.exportModel(recipe, {.output = folder / "out.onnx"}));
        const auto bytes = static_cast<double>(std::filesystem::file_size(folder / "out.onnx"));
        VERIFY_NEAR(static_cast<double>(previewOf(workspace, recipe, false).bytes), bytes,
                    0.04 * bytes);
    }

    void aRecoveredWorkspacePlansAnySubsetOfTheLayers()
    {
        int fittings = 0;
        const Job job{[&](const Progress& progress) {
                          fittings += progress.stage == "Fitting the layers" ? 1 : 0;
                      },
                      {}};
        const Recipe recipe{.weights = parseScheme("int4", Role::Weight),
                            .recover = {.gptq = true}};
        const Workspace workspace = sampleWorkspace();
        const Workspace recovered = workspace.recovered(recipe, job);
        QVERIFY(std::exchange(fittings, 0) > 0);
        const Plan whole = evaluate(workspace, recipe, {.size = true}, job).plan;
        QCOMPARE(fittings, 0);

        std::vector<LayerSchemes> schemes =
            schemesByLayer(recipe, workspace.model().layers(), true);
        schemes[5].weights = parseScheme("int8", Role::Weight);
        const Plan part = recovered.plan(schemes, {});
        QVERIFY(part.layers[4].recovered && part.layers[4].recovered == whole.layers[4].recovered);
        QVERIFY(!part.layers[5].recovered);
        // It no longer makes up for the errors of layer 5.
        QVERIFY(part.layers[6].recovered && part.layers[6].recovered != whole.layers[6].recovered);
        QVERIFY(!workspace.plan(recipe).layers[4].recovered);
    }

    void fittedCodesGiveWayToTheOverflowGuard()
    {
        const Tensor weight = Tensor::from<float>({2, 2}, {127, 3, 127, 8});
        Quantizer quantizer = Quantizer::fit(Recipe().weights, Role::Weight, {2, 2}, {0, 1});
        const std::shared_ptr<const Backend> backend = makeCpuBackend();
        const QuantizedTensor fitted{packCodes(Format::Int8, {2, 2}, std::vector{126, 4, 126, 9}),
                                     backend->quantize(weight, quantizer).params};
        quantizer.minScales = {0.5F, 4};
        const QuantizedTensor guarded = guardedCodes(fitted, weight, quantizer, *backend);
        QCOMPARE(guarded.params.scales, (std::vector<float>{1, 4}));
        QCOMPARE(unpackCodes(guarded.codes), (std::vector{126, 4, 32, 2}));
    }

    void theForecastIsWhatGetsWritten()
    {
        const Scratch folder;
        const Outcome forecast = sampleWorkspace().evaluate({});
        const Outcome written = sampleWorkspace().exportModel({}, {folder / "q.onnx"});
        QCOMPARE(forecast.outputBytes, std::filesystem::file_size(folder / "q.onnx"));
        QCOMPARE(present(present(forecast.comparison).worstSqnr()).db,
                 present(present(written.comparison).worstSqnr()).db);
    }

    void cancellingAtAnyStageLeavesNoFile_data()
    {
        QTest::addColumn<int>("unused");
        for (const char* stage : {"Calibrating", "Quantizing", "Writing the model", "Evaluating"})
            QTest::newRow(stage) << 0;
    }

    void cancellingAtAnyStageLeavesNoFile()
    {
        const Scratch folder;
        const std::stop_source source;
        const std::string stage = QTest::currentDataTag();
        const Job job{[&](const Progress& progress) {
                          if (progress.stage == stage)
                              source.request_stop();
                      },
                      source.get_token()};
        const Workspace workspace = sampleWorkspace();
        QCOMPARE(errorOf([&] { return workspace.exportModel({}, {folder / "q.onnx"}, job); }),
                 "Cancelled.");
        QCOMPARE(folder.entries(), QStringList());
        QCOMPARE(workspace.calibration()->samples, 32U);
    }

    void twoRuntimesWorkAtOnce()
    {
        const Path newest = sourceFile("build/newest-runtime");
        if (!std::filesystem::exists(newest))
            QSKIP("packaging/dev.sh has not installed the newest ONNX Runtime");
        const Workspace bundled = sampleWorkspace();
        const Workspace other = bundled.withRuntime(openRuntime({newest}));
        const auto measure = [](const Workspace& workspace) {
            return workspace.evaluate({.activations = Scheme()}).comparison.value_or(Comparison());
        };
        std::future<Comparison> running = std::async(std::launch::async, measure, other);
        const Comparison first = measure(bundled);
        const Comparison second = running.get();
        QVERIFY(first.runtime.library.empty());
        QVERIFY(second.runtime.version != first.runtime.version);
        // Both compute in float from the same rounded weights.
        VERIFY_NEAR(second.worstSqnr().value_or(Sqnr()).rank(),
                    first.worstSqnr().value_or(Sqnr()).rank(), 0.01);

        // Only the newer library loads this opset, so each must really be called.
        GraphFile file{.irVersion = 13, .opsets = {{"", 27}}};
        file.graph = {.name = "new",
                      .nodes = {{"Relu", {"x"}, {"y"}}},
                      .inputs = {{"x", DType::Float32}},
                      .outputs = {{"y", DType::Float32}}};
        const std::vector<Tensor> outputs =
            other.runtime()
                .load(file, Execution::Exact)
                ->run({{"x", Tensor::from<float>({2}, {-1, 2})}}, {"y"});
        QCOMPARE(outputs.front().values<float>()[1], 2.0F);
        QVERIFY_THROWS_EXCEPTION(Error,
                                 std::ignore = bundled.runtime().load(file, Execution::Exact));
    }
};

QTEST_APPLESS_MAIN(TestWorkspace)
#include "tst_workspace.moc"
