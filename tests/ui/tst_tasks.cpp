// Text, model folders, checkpoints and verdicts in the window. Their figures are checked in
// tests/interop.
#include "tests/ui/window_driver.h"
#include "ui/dialogs/data_dialog.h"

#include <cstring>

using namespace quantscope;
using namespace quantscope::test;

namespace {

Path fixture(const char* name)
{
    return sourceFile("tests/fixtures/project_v2") / name;
}

QString previewed(WindowDriver& user)
{
    const DataDialog* dialog = user.find<DataDialog>();
    if (!QTest::qWaitFor([dialog] { return !dialog->lane().isBusy(); }, 60'000))
        throw failure("The preview does not end.");
    return user.text("floatAnswer");
}

} // namespace

class TestTasks : public QObject {
    Q_OBJECT
private slots:
    void init() { becomeNewUser(); }

    void aFolderAndATextFileAreDroppedAsTheyAre()
    {
        WindowDriver user;
        user.drop({fixture("moods"), fixture("reviews.txt")});
        QCOMPARE(user.takeMessages(), QStringList());
        VERIFY_CONTAINS(user.text("summary"), "calibrated on 3 samples");
        QCOMPARE(user.text("taskFigure"), "100.0% agree");
        VERIFY_CONTAINS(user.find<QLabel>("grade")->toolTip(), "100.0% of the answers");
    }

    void theDataDialogShowsTheFloatModelsAnswer()
    {
        WindowDriver user;
        user.drop({fixture("moods")});
        user.trigger("chooseData");
        user.find<QLineEdit>("calibrationPath")->setText(fromPath(fixture("reviews.txt")));
        // The first line has the scores 0 and 1, and their softmax is 27% and 73%.
        QCOMPARE(previewed(user), "Task: classification. It answers glad 73%, sad 27%.");
        user.find<QLineEdit>("classesPath")->setText(fromPath(fixture("classes.txt")));
        VERIFY_CONTAINS(previewed(user), "up 73%, down 27%");
        user.find<QLineEdit>("tokenizerPath")->setText(fromPath(fixture("classes.txt")));
        VERIFY_CONTAINS(previewed(user), "not JSON");
    }

    void aProjectKeepsItsTextSettings()
    {
        const Scratch folder;
        WindowDriver user;
        const DataSettings expected{.calibration = fixture("reviews.txt"),
                                    .text = {fixture("moods") / "tokenizer.json", 8},
                                    .task = TaskKind::Classification,
                                    .classes = fixture("classes.txt")};
        user.drop({fixture("work.qscope")});
        QCOMPARE(user.takeMessages(), QStringList());
        QVERIFY(user.document().workspace().dataSettings() == expected);
        saveProject(user.document().workspace(), {}, folder / "again.qscope", true);
        user.drop({folder / "again.qscope"});
        QVERIFY(user.document().workspace().dataSettings() == expected);
        QCOMPARE(user.text("taskFigure"), "100.0% agree");
    }

    // The fixture is what save_folder() and save_prompts() of tests/interop/seq2seq.py write.
    void anEncoderAndADecoderAreOneModel()
    {
        const Path given = sourceFile("tests/fixtures/seq2seq");
        const Scratch folder;
        WindowDriver user;
        user.drop({given / "model", given / "prompts.txt"});
        QCOMPARE(user.takeMessages(), QStringList());
        QCOMPARE(user.table()->model()->rowCount(), 2);
        VERIFY_CONTAINS(user.cell(0, LayerTableModel::Name), "encoder");
        VERIFY_CONTAINS(user.cell(1, LayerTableModel::Name), "decoder");
        VERIFY_CONTAINS(user.text("taskFigure"), "KL ");

        user.document().setRecipe({.weights = parseScheme("int4:tensor", Role::Weight)}, "Break");
        user.trigger("showAnswers");
        const auto* after = user.find<QTextBrowser>("quantizedAnswer");
        QVERIFY(after->toPlainText() != user.find<QTextBrowser>("floatAnswer")->toPlainText());
        VERIFY_CONTAINS(after->toHtml(), "background-color");
        QVERIFY(std::ranges::any_of(user.window.findChildren<QLabel*>(), [](const QLabel* label) {
            return label->text().contains("They part at token");
        }));

        user.exportTo(folder / "out");
        for (const char* name :
             {"encoder_model.onnx", "decoder_model_merged.onnx", "tokenizer.json"})
            QVERIFY(std::filesystem::exists(folder / "out" / name));
        saveProject(user.document().workspace(), {}, folder / "work.qscope", false);
        user.drop({folder / "work.qscope"});
        QVERIFY(user.document().workspace().model().seq2seq() != nullptr);
    }

    void aCheckpointIsInspectedButNotExported()
    {
        const Scratch folder;
        std::string header =
            R"({"up.weight":{"dtype":"F32","shape":[8,32],"data_offsets":[0,1024]}})";
        header.resize(120, ' ');
        std::string content = concat('\x78', std::string(7, '\0'), header, std::string(1024, ' '));
        std::memcpy(&content[128], gaussian(256, 1).data(), 1024);
        writeWholeFile(folder / "model.safetensors", content);
        WindowDriver user;
        user.drop({folder / "model.safetensors"});
        QCOMPARE(user.takeMessages(), QStringList());
        QCOMPARE(user.cell(0, LayerTableModel::Name), "up.weight");
        QVERIFY(user.plot(Topic::Weights).plot().series.size() > 1);
        VERIFY_CONTAINS(user.plot(Topic::Activations).plot().placeholder, "no activations");
        for (const char* name : {"export", "chooseData", "diagnose"}) {
            QVERIFY(!user.find<QAction>(name)->isEnabled());
            VERIFY_CONTAINS(user.find<QAction>(name)->toolTip(), "no graph");
        }
        user.drop({fixture("moods")});
        QVERIFY(user.find<QAction>("export")->isEnabled());
    }
};

QTEST_MAIN(TestTasks)
#include "tst_tasks.moc"
