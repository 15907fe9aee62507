// What surrounds the pages: the toolbar, the theme, the runtime and the model's files.
#include "engine/plan/recipe_file.h"
#include "tests/ui/window_driver.h"
#include "ui/document/preferences.h"
#include "viewers/kit/theme.h"

#include <QToolButton>

using namespace quantscope;
using namespace quantscope::test;

class TestShell : public QObject {
    Q_OBJECT
private slots:
    void init()
    {
        becomeNewUser();
        applyTheme(Theme::Light);
    }

    void theExportLeadsWithItsVerdict()
    {
        WindowDriver user;
        user.trigger("openSample");
        user.document().setRecipe({.weights = parseScheme("int4:tensor", Role::Weight),
                                   .rules = {{"*.dw", Scheme(), Scheme()}}},
                                  "Break");
        user.trigger("export");
        QVERIFY(user.text("exportVerdict") != "Good");
        QCOMPARE(user.text("exportVerdict"), user.text("grade"));
        QCOMPARE(user.text("exportSize"), user.text("size"));
        VERIFY_CONTAINS(user.text("exportQuality"), user.text("outputSqnr").section(' ', 2));
        const auto* report = user.find<QTextBrowser>("exportReport");
        QVERIFY(!report->toPlainText().contains("block3.dw"));
        user.press("listNames");
        VERIFY_CONTAINS(report->toPlainText(), "block3.dw");
    }

    void deadChannelsDoNotStretchTheAxes()
    {
        const Scratch folder;
        WindowDriver user;
        user.drop({saveTinyModel(folder / "dead.onnx", "dense",
                                 {127, 0.25F, 3e-14F, 1e-14F, 63.5F, 1.1F})});
        // The other scales are 1 and 0.5.
        QVERIFY(user.plot(Topic::Scales).heights().first > 0.1);
        QVERIFY(user.plot(Topic::Error).heights().first > 1e-3);
        const std::vector<Card>& cards = user.document().cards();
        QCOMPARE(cards[0].schemes.activations, cards[1].schemes.activations);
    }

    void everyWidgetFollowsTheTheme()
    {
        WindowDriver user;
        user.trigger("openSample");
        user.trigger("showRules");
        user.trigger("theme2");
        QApplication::processEvents();
        QVERIFY(user.find<QTreeView>("rules")->palette().base().color().lightness() < 128);
        QVERIFY(
            user.find<QToolButton>("card0/weights/more")->palette().buttonText().color().lightness()
            > 128);
        QVERIFY(user.find<QComboBox>("form")->isVisible()
                && user.find<QPushButton>("recover")->isVisible());
    }

    void theToolbarLeadsToTheDataDialogWhoseShortcutsWork()
    {
        WindowDriver user;
        user.trigger("openSample");
        QStringList steps;
        for (const char* step : {"step1", "step2", "step3", "step4"})
            steps << user.find<QPushButton>(step)->text();
        QCOMPARE(steps, (QStringList{"Open", "Data", "Auto", "Export"}));
        user.press("step2");
        auto* dialog = user.find<QDialog>();
        dialog->activateWindow();
        QTRY_COMPARE(QApplication::activeWindow(), dialog);
        for (const auto& [key, field] : {std::pair(Qt::Key_E, "evaluationPath"),
                                         {Qt::Key_L, "labelsPath"},
                                         {Qt::Key_C, "calibrationPath"}}) {
            QTest::keyClick(dialog, key, Qt::AltModifier);
            QVERIFY2(user.find<QLineEdit>(field)->hasFocus(), field);
        }
    }

    void aRuntimeIsKeptOnlyOnceItIsChecked()
    {
        const Scratch folder;
        WindowDriver user;
        user.trigger("chooseRuntime");
        const auto isChecked = [&user] { return user.text("runtimeResult") != "Checking…"; };
        user.find<QLineEdit>("runtimePath")->setText(fromPath(folder / "missing.so"));
        user.press("useRuntime");
        QVERIFY(QTest::qWaitFor(isChecked, user.patienceMs));
        VERIFY_CONTAINS(user.text("runtimeResult"), "missing.so");
        QVERIFY(preferredRuntime().library.empty());
        const Path python = sourceFile("build/venv");
        if (std::filesystem::exists(python)) {
            user.find<QLineEdit>("runtimePath")->setText(fromPath(python));
            user.press("useRuntime");
            QVERIFY(QTest::qWaitFor(isChecked, user.patienceMs));
            VERIFY_CONTAINS(user.text("runtimeResult"), "now uses");
            QCOMPARE(preferredRuntime().library, python);
        }

        setPreferredRuntime({folder / "gone.so"});
        user.window.usePreferredRuntime();
        VERIFY_CONTAINS(user.takeMessages().join(' '), "Edit > Runtime");
    }

    void anotherRuntimeMeasuresTheFiguresAgainAtOnce()
    {
        const Path newest = sourceFile("build/newest-runtime");
        if (!std::filesystem::exists(newest))
            QSKIP("packaging/dev.sh has not installed the newest ONNX Runtime");
        WindowDriver user;
        user.window.open(sample("model.onnx"),
                         {.calibration = sample("calibration.npz"), .samples = 4});
        user.settle();
        const RecipeRun before = user.document().runs().runs.back();
        user.trigger("chooseRuntime");
        user.find<QLineEdit>("runtimePath")->setText(fromPath(newest));
        user.press("useRuntime");
        QVERIFY(QTest::qWaitFor([&user] { return user.text("runtimeResult") != "Checking…"; },
                                user.patienceMs));
        user.settle();
        const RecipeRun after = user.document().runs().runs.back();
        QVERIFY(after.runtime != before.runtime);
        QCOMPARE(user.text("runtimeResult").toStdString(),
                 "QuantScope now uses " + after.runtime + '.');
        QCOMPARE(after.samples, 4U);
        QCOMPARE(after.data, before.data);
    }

    void workOutlivesARewriteOfTheWeights()
    {
        const Scratch folder;
        const GraphFile file =
            graphOf({1, 64}, {{"MatMul", {"x", "v"}, {"a"}}, {"MatMul", {"a", "w"}, {"y"}}},
                    {{"v", Tensor::from({64, 64}, gaussian(4096))},
                     {"w", Tensor::from({64, 64}, gaussian(4096, 2))}});
        StagedOutput output(folder / "split.onnx");
        writeOnnx(file, output, 0);
        output.commit();
        WindowDriver user;
        user.drop({folder / "split.onnx"});
        user.click(0, Column::Number);
        const Recipe recipe = user.document().recipe();
        const Path weights = user.document().workspace().model().paths().at(1);
        std::filesystem::resize_file(weights, 0);
        user.click(1);
        VERIFY_CONTAINS(user.plot(Topic::Weights).plot().placeholder, fromPath(weights.filename()));
        user.answer("saveRecipe", folder / "kept.json");
        QCOMPARE(loadRecipe(folder / "kept.json"), recipe);
    }

    void aMovedModelIsLocated()
    {
        const Scratch folder;
        WindowDriver user;
        user.drop({saveTinyModel(folder / "tiny.onnx")});
        user.click(0, Column::Number);
        user.answer("save", folder / "work.qscope");
        std::filesystem::rename(folder / "tiny.onnx", folder / "moved.onnx");
        user.drop({folder / "work.qscope"});
        user.press("locate");
        user.giveFile(folder / "moved.onnx");
        QCOMPARE(user.document().modelPath(), folder / "moved.onnx");
        QCOMPARE(user.cell(0, Column::Applied), "float");
        QVERIFY(user.window.isWindowModified());
    }
};

QTEST_MAIN(TestShell)
#include "tst_shell.moc"
