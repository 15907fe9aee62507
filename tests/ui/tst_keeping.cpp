// Keeping and sharing the work, through the window.
#include "tests/ui/window_driver.h"
#include "ui/document/preferences.h"

#include <QClipboard>
#include <QMenu>
#include <QSplitter>
#include <QTabBar>

using namespace quantscope;
using namespace quantscope::test;

namespace {

/// Opens the tiny model, and leaves its layer in float.
void workOnTinyModel(WindowDriver& user, const Scratch& folder)
{
    user.drop({saveTinyModel(folder / "tiny.onnx")});
    user.click(0, Column::Number);
}

QStringList linesOf(const Path& path)
{
    return QString::fromUtf8(contentOf(path)).trimmed().split("\r\n");
}

} // namespace

class TestKeeping : public QObject {
    Q_OBJECT
private slots:
    void initTestCase() { applyTheme(Theme::Light); }
    void init() { becomeNewUser(); }

    void aProjectReopensWithoutRunningTheModel()
    {
        const Scratch folder;
        std::filesystem::create_directory(folder / "here");
        for (const char* name : {"model.onnx", "calibration.npz"})
            std::filesystem::copy(sample(name), folder / "here");
        WindowDriver user;
        user.drop({folder / "here/model.onnx", folder / "here/calibration.npz"});
        user.trigger("addCard");
        user.click(4);
        user.trigger("card2/applyToLayer");
        QVERIFY(user.window.isWindowModified());
        user.trigger("keepExamples");
        user.answer("save", folder / "here/work");
        QVERIFY(!user.window.isWindowModified());
        user.exportTo(folder / "before.onnx");

        // With no samples left to run, the figures can only come from the project.
        std::filesystem::rename(folder / "here", folder / "there");
        std::filesystem::remove(folder / "there/calibration.npz");
        WindowDriver later;
        later.drop({folder / "there/work.qscope"});
        const QStringList messages = later.takeMessages();
        VERIFY_CONTAINS(messages.value(0), "The saved calibration is used");
        QCOMPARE(later.document().recipe(), user.document().recipe());
        QCOMPARE(later.document().cards(), user.document().cards());
        QCOMPARE(later.table()->currentIndex().row(), 4);
        for (const char* label :
             {"outputSqnr", "size", "card0/activationFigures", "card2/activationFigures"})
            QCOMPARE(later.text(label), user.text(label));
        QCOMPARE(later.plot(Topic::Activations).drawn().back().values,
                 user.plot(Topic::Activations).drawn().back().values);
        later.exportTo(folder / "after.onnx");
        QVERIFY(contentOf(folder / "after.onnx").size() > 50'000);
        QVERIFY(contentOf(folder / "after.onnx") == contentOf(folder / "before.onnx"));
        later.click(0, Column::Number);
        VERIFY_CONTAINS(later.text("outputSqnr"), "≈");
    }

    void aChangedModelIsNoticed()
    {
        const Scratch folder;
        WindowDriver user;
        workOnTinyModel(user, folder);
        user.answer("save", folder / "work.qscope");
        saveTinyModel(folder / "tiny.onnx", "renamed");
        user.answer("open", folder / "work.qscope");
        const QString message = user.takeMessages().join('|');
        VERIFY_CONTAINS(message, "has changed since");
        VERIFY_CONTAINS(message, "'dense'");
        QCOMPARE(user.cell(0, Column::Name), "renamed");
    }

    void unsavedWorkIsAskedAbout()
    {
        const Scratch folder;
        WindowDriver user;
        workOnTinyModel(user, folder);
        QVERIFY(!user.window.close());
        user.press("stay");
        user.trigger("openSample");
        user.press("stay");
        QVERIFY(user.window.isVisible() && user.cell(0, Column::Applied) == "float");

        // A save that fails keeps the window open.
        user.window.close();
        user.press("saveFirst");
        user.find<QFileDialog>()->setOption(QFileDialog::DontConfirmOverwrite);
        user.giveFile(folder / "tiny.onnx");
        const QString message = user.takeMessages().join('|');
        VERIFY_CONTAINS(message, "same file as the input");
        QVERIFY(user.window.isVisible());

        user.window.close();
        user.press("saveFirst");
        user.giveFile(folder / "work.qscope");
        QVERIFY(!user.window.isVisible());

        WindowDriver later;
        auto* recent = later.find<QTreeView>("recent");
        QCOMPARE(recent->model()->index(1, 0).data(), "tiny.onnx");
        QTest::mouseClick(recent->viewport(), Qt::LeftButton, {},
                          recent->visualRect(recent->model()->index(0, 0)).center());
        later.settle();
        QCOMPARE(later.cell(0, Column::Applied), "float");
        QVERIFY(later.window.close());
    }

    void workIsRecoveredAfterACrash()
    {
        const Scratch folder;
        const auto offers = [](WindowDriver& user) {
            user.window.autosave().offer(&user.window);
            return user.takeMessages().size();
        };
        {
            WindowDriver crashing;
            workOnTinyModel(crashing, folder);
            crashing.answer("save", folder / "work.qscope");
            crashing.choose("card0/weights/format", "int4");
            QTRY_VERIFY(!crashing.window.autosave().isBusy());
            WindowDriver other;
            QCOMPARE(offers(other), 0); // Its window lives.
        }
        WindowDriver user;
        user.window.autosave().offer(&user.window);
        VERIFY_CONTAINS(user.find<QMessageBox>()->text(), "tiny.onnx");
        user.press("restore");
        QCOMPARE(user.find<QComboBox>("card0/weights/format")->currentText(), "int4");
        QCOMPARE(user.cell(0, Column::Applied), "float");
        QCOMPARE(user.document().projectPath(), folder / "work.qscope");
        QVERIFY(!user.window.close());
        user.press("discard");
        WindowDriver next;
        QCOMPARE(offers(next), 0);
    }

    void plotsAndTablesAreSaved()
    {
        const Scratch folder;
        WindowDriver user;
        user.drop({saveTinyModel(folder / "tiny.onnx", "=cmd|\"a,b\"")});
        QWidget* canvas = user.plot(Topic::Scales).currentWidget();
        QContextMenuEvent request(QContextMenuEvent::Mouse, {40, 40},
                                  canvas->mapToGlobal(QPoint(40, 40)));
        QApplication::sendEvent(canvas, &request);
        QVERIFY(user.find<QMenu>("plotMenu")->isVisible());
        user.find<QMenu>("plotMenu")->close();
        for (const char* format : {"png", "pdf", "csv"})
            user.answer(QString("plotMenu/") + format, folder / "scales");
        user.trigger("copyPlot");
        const QImage saved(fromPath(folder / "scales.png"));
        QCOMPARE(saved.size(), QSize(1440, 840));
        QCOMPARE(QGuiApplication::clipboard()->image(), saved);
        QVERIFY(contentOf(folder / "scales.pdf").startsWith("%PDF-"));
        const QStringList scales = linesOf(folder / "scales.csv");
        QCOMPARE(scales.size(), 7);
        VERIFY_CONTAINS(scales.back(), "B int8:channel,,2,2,0.5,0.5");

        user.answer("layers/saveCsv", folder / "layers.csv");
        const QStringList layers = linesOf(folder / "layers.csv");
        QCOMPARE(layers.at(0), "#,Layer,Op,Size (bytes),Scheme,SQNR (dB),Harm (%)");
        QVERIFY2(
            layers.at(1).startsWith("1,\"'=cmd|\"\"a,b\"\"\",Gemm weights,24,int8:channel,54.3"),
            qPrintable(layers.at(1)));
    }

    void theReportIsOnePageInWhichNamesStayText()
    {
        const Scratch folder;
        WindowDriver user;
        user.drop({saveTinyModel(folder / "tiny.onnx", "<script>x</script>")});
        user.answer("report", folder / "report.html");
        const QString page = contentOf(folder / "report.html");
        for (const char* part : {"&lt;script&gt;x", "54.3 dB", "data:image/png;base64,"})
            QVERIFY2(page.contains(part), part);
        QVERIFY(!page.contains("<script"));
    }

    void theLayoutAndThemeAreRemembered()
    {
        const Scratch folder;
        QList<int> sizes;
        {
            WindowDriver user;
            QVERIFY(!user.window.restoreLayout());
            user.drop({saveTinyModel(folder / "tiny.onnx")});
            user.find<QSplitter>()->setSizes({500, 850});
            sizes = user.find<QSplitter>()->sizes();
            for (const char* action : {"columns", "theme2"})
                user.trigger(action);
            QTRY_VERIFY(isDark(user.window.palette()));
            QVERIFY(user.window.close());
        }
        WindowDriver later;
        QVERIFY(later.window.restoreLayout());
        later.window.resize(1366, 768); // The screen of a test is smaller.
        later.drop({folder / "tiny.onnx"});
        QCOMPARE(later.find<QSplitter>()->sizes().front(), sizes.front());
        QCOMPARE(later.find<CompareView>()->panels().size(), 2U);
        QCOMPARE(preferredTheme(), Theme::Dark);
        later.trigger("theme1");
    }

    void rapidEditsEndInTheFiguresOfCalmOnes_data()
    {
        QTest::addColumn<unsigned>("seed");
        for (unsigned seed = 1; seed <= 3; ++seed)
            QTest::addRow("%u", seed) << seed;
    }

    /// Worth running under the sanitizers.
    void rapidEditsEndInTheFiguresOfCalmOnes()
    {
        QFETCH(const unsigned, seed);
        std::mt19937 random(seed);
        const Scratch folder;
        const Path tiny = saveTinyModel(folder / "tiny.onnx");
        const DataSettings few{sample("calibration.npz"), 16};
        const auto storm = [&](WindowDriver& user) {
            Document& document = user.document();
            const auto anyLayer = [&] { return random() % document.layers().size(); };
            const std::vector<std::function<void()>> edits{
                [&] { document.setCurrentLayer(anyLayer()); },
                [&] { document.setLayersQuantized({anyLayer()}, random() % 2 == 0); },
                [&] {
                    document.apply(document.usable(document.cards().back().schemes), {anyLayer()});
                },
                [&] { document.dragClip(1, Role::Weight, {-0.25F, 0.25F}, random() % 2 == 0); },
                [&] { document.removeCard(document.cards().size() - 1); },
                [&] { document.open(random() % 3 == 0 ? tiny : sample("model.onnx")); },
                [&] { document.openProject(folder / "work.qscope"); },
                [&] { document.setData(few); },
                [&] { user.find<QPushButton>("cancel")->click(); }};
            const std::array actions{"undo",      "redo",        "addCard", "showOverview",
                                     "showSweep", "showCompare", "columns", "overlay"};
            for (int i = 0; i < 120; ++i) {
                const std::size_t choice = random() % (edits.size() + actions.size());
                if (choice < edits.size())
                    edits[choice]();
                else
                    user.find<QAction>(actions.at(choice - edits.size()))->trigger();
                QTest::qWait(static_cast<int>(random() % 8));
            }
        };
        WindowDriver user;
        user.window.open(sample("model.onnx"), few);
        user.settle();
        user.answer("save", folder / "work.qscope");
        storm(user);
        user.settle();
        user.trigger("refresh");
        user.takeMessages();

        WindowDriver calm;
        calm.window.open(user.document().modelPath(), user.document().workspace().dataSettings());
        calm.settle();
        calm.document().setRecipe(user.document().recipe(), {});
        calm.settle();
        QCOMPARE(user.text("size"), calm.text("size"));
        QCOMPARE(user.text("outputSqnr"), calm.text("outputSqnr"));
        for (int row = 0; row < calm.table()->model()->rowCount(); ++row)
            QCOMPARE(user.cell(row, Column::Quality), calm.cell(row, Column::Quality));
        storm(calm); // It is destroyed in the middle of its jobs.
    }
};

QTEST_MAIN(TestKeeping)
#include "tst_keeping.moc"
