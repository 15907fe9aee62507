// Accuracy recovery in the window. What the steps compute is checked in tests/interop.
#include "tests/ui/window_driver.h"
#include "viewers/kit/colors.h"
#include "viewers/kit/theme.h"

#include <QProcess>

using namespace quantscope;
using namespace quantscope::test;

namespace {

/// The sample with 16 images, and int4 weights under one scale each.
void openCoarseSample(WindowDriver& user)
{
    user.window.open(sample("model.onnx"), {sample("calibration.npz"), 16});
    user.settle();
    user.choose("card0/weights/format", "int4");
    user.trigger("card0/applyToAll");
}

double outputSqnr(const WindowDriver& user)
{
    return user.text("outputSqnr").split(' ').at(2).toDouble();
}

const PlotSeries* seriesIn(const PlotView& plot, int slot)
{
    const std::vector<PlotSeries>& all = plot.plot().series;
    const auto found = std::ranges::find(all, slot, &PlotSeries::slot);
    return found == all.end() ? nullptr : &*found;
}

} // namespace

class TestRecoverButton : public QObject {
    Q_OBJECT
private slots:
    void initTestCase() { applyTheme(Theme::Light); }
    void init() { becomeNewUser(); }

    void aStepIsAnEditThatPlotsAndFiguresFollow()
    {
        WindowDriver user;
        openCoarseSample(user);
        user.click(4);
        const double plain = outputSqnr(user);
        QVERIFY(seriesIn(user.plot(Topic::Error), recipeSlot) == nullptr);

        user.trigger("recover-gptq");
        QCOMPARE(user.find<QPushButton>("recover")->text(), "Recover: 1");
        QVERIFY(outputSqnr(user) > plain + 3);
        VERIFY_CONTAINS(user.find<QTextBrowser>("details")->toPlainText(), "gptq\nresult");
        // No codes are nearer to the weights than the nearest, which card A has.
        const PlotSeries* nearest = seriesIn(user.plot(Topic::Error), 0);
        const PlotSeries* fitted = seriesIn(user.plot(Topic::Error), recipeSlot);
        QVERIFY(nearest != nullptr && fitted != nullptr);
        QVERIFY(std::ranges::equal(nearest->values, fitted->values, std::less_equal()));
        QVERIFY(nearest->values != fitted->values);

        user.trigger("undo");
        QVERIFY(!user.find<QAction>("recover-gptq")->isChecked());
        QCOMPARE(outputSqnr(user), plain);
        QVERIFY(seriesIn(user.plot(Topic::Error), recipeSlot) == nullptr);
    }

    void theWindowAndTheCommandLineWriteTheSameBytes()
    {
        const Scratch folder;
        WindowDriver user;
        openCoarseSample(user);
        for (const RecoveryStep step : allRecoverySteps)
            user.find<QAction>(QString("recover-") + std::string(nameOf(step)).c_str())->trigger();
        user.trigger("card0/applyToAll");
        QCOMPARE(user.find<QPushButton>("recover")->text(), "Recover: 5");
        VERIFY_CONTAINS(user.exportTo(folder / "window.onnx"), "equalize on");
        user.answer("saveRecipe", folder / "recipe.json");
        QProcess cli;
        cli.start(CLI_PROGRAM,
                  {"quantize", fromPath(sample("model.onnx")), "-o", fromPath(folder / "cli.onnx"),
                   "--samples", "16", "--threads", "1", "--recipe",
                   fromPath(folder / "recipe.json"), "--data", fromPath(sample("calibration.npz")),
                   "--no-verify"});
        QVERIFY(cli.waitForFinished(120'000) && cli.exitCode() == 0);
        QVERIFY(contentOf(folder / "window.onnx").size() > 30'000);
        QVERIFY(contentOf(folder / "window.onnx") == contentOf(folder / "cli.onnx"));

        user.answer("save", folder / "work.qscope");
        user.drop({folder / "work.qscope"});
        user.exportTo(folder / "reopened.onnx");
        QVERIFY(contentOf(folder / "reopened.onnx") == contentOf(folder / "cli.onnx"));
    }

    void compareShowsAnInputBeforeAndAfterItsRotation()
    {
        // The first channel is 40 times as wide as the rest, which a rotation spreads over 32.
        std::vector<float> gains(32, 1);
        gains[0] = 40;
        const Scratch folder;
        StagedOutput output(folder / "outlier.onnx");
        writeOnnx(graphOf({16, 32},
                          {{"Mul", {"x", "gains"}, {"wide"}}, {"MatMul", {"wide", "w"}, {"y"}}},
                          {{"gains", Tensor::from({32}, gains)},
                           {"w", Tensor::from({32, 8}, gaussian(256, 1))}}),
                  output);
        output.commit();
        WindowDriver user;
        user.window.open(folder / "outlier.onnx", {"random", 16});
        user.settle();
        user.trigger("recover-rotate");
        const PlotSeries* before = seriesIn(user.plot(Topic::Activations), floatSlot);
        const PlotSeries* after = seriesIn(user.plot(Topic::Activations), recipeSlot);
        QVERIFY(before != nullptr && after != nullptr);
        const double narrowing = (before->end() - before->start) / (after->end() - after->start);
        QVERIFY2(narrowing > 4 && narrowing < 6.5, "The square root of 32 is 5.7.");
    }

    void withoutDataOnlyEqualizingAndRotatingAreOffered()
    {
        const Scratch folder;
        WindowDriver user;
        QVERIFY(!user.find<QPushButton>("recover")->isEnabled());
        user.window.open(saveTinyModel(folder / "tiny.onnx"), {});
        user.settle();
        QVERIFY(user.find<QAction>("recover-equalize")->isEnabled());
        QVERIFY(user.find<QAction>("recover-rotate")->isEnabled());
        QVERIFY(!user.find<QAction>("recover-gptq")->isEnabled());
        VERIFY_CONTAINS(user.find<QAction>("recover-gptq")->toolTip(), "needs calibration data");
        user.trigger("recover-equalize");
        VERIFY_CONTAINS(user.find<QTextBrowser>("details")->toPlainText(), "not applied");
    }
};

QTEST_MAIN(TestRecoverButton)
#include "tst_recover_button.moc"
