#include "engine/backends/cpu/cpu_backend.h"
#include "engine/workspace/workspace.h"
#include "tests/support/helpers.h"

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
};

QTEST_APPLESS_MAIN(TestWorkspace)
#include "tst_workspace.moc"
