#include "engine/backends/devices.h"
#include "engine/calibrate/calibration_bytes.h"
#include "engine/data/array_file.h"
#include "engine/data/array_writer.h"
#include "engine/sensitivity/sensitivity_bytes.h"
#include "engine/workspace/project.h"
#include "tests/support/graphs.h"
#include "tests/support/helpers.h"

using namespace quantscope;
using namespace quantscope::test;

namespace {

/// The fixture's model is y = x W', with W = [[127, 0.25], [-254, 3.5], [63.5, 1]]. Its samples
/// were [0, 51] and [255, 102].
Path fixture()
{
    return sourceFile("tests/fixtures/project_v1/work.qscope");
}

OpenedProject open(const Path& path, const Job& job = {})
{
    return openProject(path, backendFor("cpu"), job);
}

Recipe fourBits()
{
    return {parseScheme("int4:channel", Role::Weight), Scheme()};
}

std::string entryOf(const Path& path, const std::string& name)
{
    const Tensor bytes = ArrayFile(path).open(name).readAll();
    return {bytes.values<char>().begin(), bytes.values<char>().end()};
}

/// Writes samples for the fixture's model, whose values all differ, and returns those.
std::vector<float> saveSamples(const Path& path, std::int64_t rows)
{
    std::vector<float> values(2 * rows);
    for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = std::sin(static_cast<float>(i + 1));
    StagedOutput output(path);
    writeNpz({{"x", Tensor::from({rows, 2}, values)}}, output);
    output.commit();
    return values;
}

} // namespace

class TestProject : public QObject {
    Q_OBJECT
private slots:
    void version1OpensWholeWithoutInference()
    {
        QStringList stages;
        const Job job{
            [&](const Progress& progress) { stages << QString::fromStdString(progress.stage); },
            {}};
        const auto [workspace, choices, notices] = open(fixture(), job);
        QVERIFY(notices.empty());
        QCOMPARE(
            choices.recipe.rules,
            (std::vector<Rule>{{"dense", parseScheme("int8:channel:clip=127", Role::Weight), {}}}));
        QCOMPARE(choices.cards.at(1),
                 (Card{2,
                       {parseScheme("int4:block32", Role::Weight),
                        parseScheme("uint8:mse", Role::Activation)}}));
        QCOMPARE(present(choices.figures).samples, 2U);
        QCOMPARE(workspace.dataSettings().calibration, fixture().parent_path() / "samples.npy");
        const LayerAnalysis analysis =
            workspace.analyze(0, {{}, parseScheme("uint8", Role::Activation)}, Detail::Plots, job);
        QCOMPARE(present(analysis[Part::Input].analysis).representable, (Range{0, 255}));
        QVERIFY2(!stages.join('|').contains("Calibrat"), qPrintable(stages.join('|')));

        std::ignore = Workspace::open(fixture().parent_path() / "model.onnx", backendFor("cpu"))
                          .withData(workspace.dataSettings())
                          .calibration(job);
        QVERIFY(stages.join('|').contains("Calibrat"));
    }

    void pictureSettingsAreSavedWhole()
    {
        using StepRule = Preprocessing::Step::Rule;
        const Scratch folder;
        DataSettings data{sourceFile("resources/sample/calibration.npz"), 2};
        data.preprocessing = {
            .mean = {0.48145466F},
            .filter = Preprocessing::Filter::Lanczos,
            .steps = {{.rule = StepRule::PadAroundToSquare, .fill = {1, 2, 3}},
                      {.rule = StepRule::LeastChange, .size = {42, 28}, .multiple = 14}},
            .resizesUnrounded = true,
            .overWhite = true,
            .isScaleStated = true,
            .refusal = "The class is unknown."};
        saveProject(Workspace::open(sourceFile("resources/sample/model.onnx"), backendFor("cpu"))
                        .withData(data),
                    {}, folder / "p.qscope");
        QVERIFY(open(folder / "p.qscope").workspace.dataSettings().preprocessing
                == data.preprocessing);
        QVERIFY(open(fixture()).workspace.dataSettings().preprocessing == Preprocessing());
    }

    void aSavedCalibrationGivesEverySchemeTheSameFigures()
    {
        const Scratch folder;
        const Workspace before =
            Workspace::open(sourceFile("resources/sample/model.onnx"), backendFor("cpu"))
                .withData({sourceFile("resources/sample/calibration.npz"), 32});
        saveProject(before, {.keepsExamples = true}, folder / "p.qscope");
        const Workspace after = open(folder / "p.qscope").workspace;
        QCOMPARE(after.dataSettings().samples, 32U);
        for (const char* scheme : {"uint8", "int8:p99.9", "uint4:mse", "int8:entropy",
                                   "uint8:channel", "uint8:dynamic", "int4:block16"}) {
            for (const std::size_t layer : {0, 4, 13}) {
                const auto noiseOf = [&](const Workspace& workspace) {
                    const LayerAnalysis found = workspace.analyze(
                        layer, {{}, parseScheme(scheme, Role::Activation)}, Detail::Plots);
                    return present(found[Part::Input].analysis).stats.noise;
                };
                QCOMPARE(noiseOf(after), noiseOf(before));
            }
        }
    }

    void aProjectHoldsSamplesOnlyIfAsked_data()
    {
        QTest::addColumn<int>("rows");
        QTest::addColumn<bool>("keepsExamples");
        QTest::addColumn<int>("valuesFound");

        // The least and the greatest value are in the export too, as its scale.
        QTest::newRow("by default") << 200 << false << 2;
        QTest::newRow("of a few samples") << 7 << false << 0;
        QTest::newRow("with examples") << 200 << true << 400;
    }

    void aProjectHoldsSamplesOnlyIfAsked()
    {
        QFETCH(const int, rows);
        QFETCH(const bool, keepsExamples);
        QFETCH(const int, valuesFound);
        const Scratch folder;
        const std::vector<float> values = saveSamples(folder / "x.npz", rows);
        saveProject(Workspace::open(fixture().parent_path() / "model.onnx", backendFor("cpu"))
                        .withData({folder / "x.npz"}),
                    {.keepsExamples = keepsExamples}, folder / "p.qscope");
        std::string content;
        const ArrayFile file(folder / "p.qscope");
        for (const std::string& name : file.names())
            content += entryOf(folder / "p.qscope", name);
        QCOMPARE(std::ranges::count_if(values,
                                       [&](float value) {
                                           const auto bytes =
                                               std::bit_cast<std::array<char, 4>>(value);
                                           return !std::ranges::search(content, bytes).empty();
                                       }),
                 valuesFound);
        QCOMPARE(open(folder / "p.qscope").choices.keepsExamples, keepsExamples);
    }

    void version4ExportsFromItsHistogramsWhenTheDataIsGone()
    {
        // Its eight samples were the numbers from 0 to 255 in steps of 17.
        const Scratch folder;
        std::filesystem::copy(sourceFile("tests/fixtures/project_v4"), folder / "p");
        QVERIFY(open(folder / "p/work.qscope").notices.empty());
        std::filesystem::remove(folder / "p/samples.npy");
        const auto [workspace, choices, notices] = open(folder / "p/work.qscope");
        QCOMPARE(notices.size(), 1U);
        QCOMPARE(present(choices.figures).sampling, Sampling::HeldOut);
        QCOMPARE(present(workspace.plan({}).layers.at(0).inputs.at(0)).params.scales,
                 std::vector{1.0F});
        VERIFY_CONTAINS(errorOf([&, &gone = workspace] {
                            return gone.plan(
                                {.activations = parseScheme("uint8:channel", Role::Activation)});
                        }),
                        "Choose the data again");
    }

    void version4GetsItsSensitivityAndIsSavedWithIt()
    {
        const Scratch folder;
        std::filesystem::copy(sourceFile("tests/fixtures/project_v4"), folder / "p");
        const OpenedProject old = open(folder / "p/work.qscope");
        const Prediction measured = old.workspace.predict(old.workspace.plan(fourBits()));
        saveProject(old.workspace, {.keepsExamples = true}, folder / "p/new.qscope");
        const Workspace reopened = open(folder / "p/new.qscope").workspace;
        QStringList stages;
        const Job job{[&](const Progress& step) { stages << step.stage.c_str(); }};
        QVERIFY(reopened.predict(reopened.plan(fourBits()), job).whole.measures
                == measured.whole.measures);
        QCOMPARE(stages, QStringList());
    }

    void version5PredictsWhenTheDataIsGone()
    {
        // Four bits round W's first column exactly and its second to 0, so each output loses that
        // part.
        const Scratch folder;
        std::filesystem::copy(sourceFile("tests/fixtures/project_v5"), folder / "p");
        std::filesystem::remove(folder / "p/samples.npy");
        const Workspace workspace = open(folder / "p/work.qscope").workspace;
        QVERIFY(!workspace.canEvaluate() && workspace.canPredict());
        double signal = 0;
        double noise = 0;
        for (int sample = 0; sample < 8; ++sample) {
            for (const auto& [first, second] : {std::pair(127.0, 0.25), {-254, 3.5}, {63.5, 1}}) {
                signal += std::pow((34 * sample * first) + (((34 * sample) + 17) * second), 2);
                noise += std::pow(((34 * sample) + 17) * second, 2);
            }
        }
        VERIFY_NEAR(workspace.predict(workspace.plan(fourBits())).whole.sqnr().db,
                    10 * std::log10(signal / noise), 1);
    }

    void aSavedSensitivityDoesNotTellWhichEntriesWereLookedUp()
    {
        GraphFile file = graphOf({1, 1}, {{"Gather", {"table", "x"}, {"y"}}},
                                 {{"table", Tensor::from({4, 2}, gaussian(8))}});
        file.graph.inputs = {{"x", DType::Int64, Shape{1}}};
        Sensitivity whole;
        whole.measures.front().weights[{"y", 0}] = {{0, 8, 0, 0}, {0.5, 1.5}};
        const Sensitivity shared =
            decodeSensitivity(encodeSensitivity(digestOf(whole, Model(file))));
        QCOMPARE(shared.measures.front().weights.at({"y", 0}).byChannel, std::vector{2.0});
        const std::string bytes = encodeSensitivity(whole);
        VERIFY_CONTAINS(
            errorOf([&] { return decodeSensitivity(bytes.substr(0, bytes.size() - 1)); }),
            "damaged");
    }

    void examplesThatNothingCouldMakeAgainAreKept()
    {
        const Scratch folder;
        std::filesystem::copy(fixture().parent_path(), folder / "p");
        QVERIFY(!open(folder / "p/work.qscope").choices.keepsExamples);
        std::filesystem::remove(folder / "p/samples.npy");
        const OpenedProject opened = open(folder / "p/work.qscope");
        VERIFY_CONTAINS(QString::fromStdString(opened.notices.back()), "holds examples");
        saveProject(opened.workspace, opened.choices, folder / "again.qscope");
        QCOMPARE(entryOf(folder / "again.qscope", "calibration"),
                 entryOf(fixture(), "calibration"));
    }

    void version3HasItsRuns()
    {
        const auto [workspace, choices, notices] =
            open(sourceFile("tests/fixtures/project_v3/work.qscope"));
        QVERIFY(notices.empty());
        QVERIFY(choices.runs.goals == (FigureValues{{Figure::Sqnr, 30}}));
        QCOMPARE(choices.runs.runs.size(), 2U);
        QCOMPARE(choices.runs.runs[0].sqnrByLayer.size(), 1U);
        const RecipeRun& run = choices.runs.runs[1];
        QCOMPARE(run.name, "four bits");
        QVERIFY(run.isNamed && run.isOnPart && run.origin == RecipeRun::Origin::Search);
        QCOMPARE(run.recipe.weights, parseScheme("int4:tensor", Role::Weight));
        QCOMPARE(run.figures.at(Figure::Speed), 1.25);
        QCOMPARE(run.data, workspace.dataFingerprint());
    }

    void version6HasWordErrorRates()
    {
        const auto [workspace, choices, notices] =
            open(sourceFile("tests/fixtures/project_v6/work.qscope"));
        QVERIFY(notices.empty() && workspace.canEvaluate());
        QVERIFY(workspace.dataSettings().task == TaskKind::Transcription);
        QVERIFY(choices.runs.goals == (FigureValues{{Figure::WordErrorRate, 2}}));
        QCOMPARE(choices.runs.runs.at(0).task, TaskKind::Transcription);
        QCOMPARE(choices.runs.runs.at(0).figures.at(Figure::WordErrorRate), 12.5);
    }

    void theFiguresOfVersion1BecomeItsFirstRun()
    {
        const Scratch folder;
        const auto [workspace, choices, notices] = open(fixture());
        QCOMPARE(choices.runs.runs.size(), 1U);
        QCOMPARE(choices.runs.runs[0].recipe, choices.recipe);
        QCOMPARE(choices.runs.runs[0].figures.at(Figure::Sqnr),
                 present(present(choices.figures).worstSqnr()).db);
        saveProject(workspace, choices, folder / "again.qscope");
        VERIFY_CONTAINS(QString::fromStdString(entryOf(folder / "again.qscope", "project")),
                        R"("version": 6)");
        QVERIFY(open(folder / "again.qscope").choices.runs == choices.runs);
    }

    void changedDataIsNoticedAndMovedFilesAreFollowed()
    {
        const Scratch folder;
        std::filesystem::copy(sourceFile("tests/fixtures/project_v3"), folder / "old");
        const Workspace first = Workspace::open(folder / "old/model.onnx", backendFor("cpu"));
        saveProject(first.withData({folder / "old/samples.npy"}), {}, folder / "work.qscope");
        std::filesystem::rename(folder / "old", folder / "new");
        const auto reopen = [&] {
            return openProjectWith(folder / "work.qscope", folder / "new/model.onnx",
                                   backendFor("cpu"));
        };
        QVERIFY(reopen().notices.empty() && reopen().workspace.canEvaluate());

        // The last value, 102, becomes 1024.
        writeWholeFile(
            folder / "new/samples.npy",
            (contentOf(folder / "new/samples.npy").chopped(4) + QByteArray::fromHex("00008044"))
                .toStdString());
        const OpenedProject opened = reopen();
        VERIFY_CONTAINS(QString::fromStdString(opened.notices.at(0)), "samples.npy' has changed");
        const LayerAnalysis found = opened.workspace.analyze(
            0, {{}, parseScheme("uint8", Role::Activation)}, Detail::Figures);
        QCOMPARE(present(found[Part::Input].analysis).range.upper, 1024.F);
    }

    void badProjectsAreRefusedByName()
    {
        const Scratch folder;
        const auto refusalOf = [&](const std::string& header) {
            StagedOutput output(folder / "p.qscope");
            writeNpz({{"project", Tensor::view(DType::UInt8, {std::ssize(header)}, header.data())}},
                     output);
            output.commit();
            return errorOf([&] { return open(folder / "p.qscope"); });
        };
        VERIFY_CONTAINS(refusalOf(R"({"version": 7})"), "version 7");
        VERIFY_CONTAINS(refusalOf(R"({"version": 1, x)"), "stop making sense at byte 16");
        VERIFY_CONTAINS(refusalOf(R"({"version": "one"})"), "not of the kind");
        VERIFY_CONTAINS(refusalOf(R"({"version": 1})"), "the entry 'data' is missing");
        VERIFY_CONTAINS(refusalOf(entryOf(fixture(), "project")), "model.onnx");
        writeWholeFile(folder / "cut.qscope", contentOf(fixture()).left(300).toStdString());
        VERIFY_CONTAINS(errorOf([&] { return open(folder / "cut.qscope"); }), "cut short");
        VERIFY_CONTAINS(errorOf([&] { return open(fixture().parent_path() / "model.onnx"); }),
                        "not a QuantScope project");
    }

    void aDamagedCalibrationIsReadOrRefused()
    {
        const std::string whole = entryOf(fixture(), "calibration");
        std::size_t refusals = 0;
        for (std::size_t i = 0; i < whole.size(); ++i) {
            std::string flipped = whole;
            flipped[i] = static_cast<char>(~flipped[i]);
            for (const std::string& bytes : {flipped, whole.substr(0, i)}) {
                const QString message = errorOf([&] { return decodeCalibration(bytes); });
                QVERIFY2(message.isEmpty() || message.contains("damaged"), qPrintable(message));
                refusals += message.isEmpty() ? 0 : 1;
            }
        }
        QVERIFY(refusals > whole.size());
    }

    void cardsFromAFileAreMadeUsable()
    {
        const std::vector<Card> cards = completeCards({{3, {}}, {9, {}}, {3, {}}, {-1, {}}});
        QCOMPARE(cards.size(), 2U);
        QCOMPARE(cards.front().slot, 0);
        QCOMPARE(cards.back(), (Card{3, {}}));
    }
};

QTEST_MAIN(TestProject)
#include "tst_project.moc"
