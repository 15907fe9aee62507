// The Accuracy page and the tuning dialog, on the sample with one layer broken by a rule.
#include "engine/workspace/exporting.h"
#include "tests/ui/window_driver.h"
#include "viewers/kit/theme.h"

#include <QRegularExpression>
#include <QTreeWidget>

using namespace quantscope;
using namespace quantscope::test;

namespace {

constexpr std::size_t brokenLayer = 4;

/// With a range of 0 to 0.5, most of what a ReLU6 gives is clipped.
void openBrokenSample(WindowDriver& user)
{
    user.window.open(sample("model.onnx"), {sample("test.npz"), 48});
    user.settle();
    Recipe recipe;
    recipe.rules = {
        {"block2.pw", std::nullopt, parseScheme("uint8:range=0..0.5", Role::Activation)}};
    user.document().setRecipe(recipe, "Break");
    user.settle();
}

QString ranked(WindowDriver& user, int row, int column)
{
    return user.find<QTreeView>("ranking")->model()->index(row, column).data().toString();
}

} // namespace

class TestAccuracy : public QObject {
    Q_OBJECT
private slots:
    void initTestCase() { applyTheme(Theme::Light); }
    void init() { becomeNewUser(); }

    void theCulpritIsNamedAndOneClickFixesIt()
    {
        WindowDriver user;
        openBrokenSample(user);
        user.trigger("diagnose");
        QCOMPARE(ranked(user, 0, 0), "block2.pw");
        VERIFY_CONTAINS(user.text("verdict"), "'block2.pw'");
        QCOMPARE(user.text("findings/clipping/layer"), "block2.pw");
        QCOMPARE(user.text("findings/clipping/fix"), "Quantize its activations as 'uint8'.");
        const std::vector<double> harm =
            user.find<PlotView>("harmPlot")->plot().series.at(1).values;
        QCOMPARE(std::ranges::max_element(harm) - harm.begin(), brokenLayer);
        const std::vector<double> builtUp =
            user.find<PlotView>("buildUpPlot")->plot().series.at(0).values;
        QVERIFY(builtUp.at(brokenLayer) > 5 * builtUp.at(brokenLayer - 1));
        const auto* proof = user.find<QTextBrowser>("proof");
        VERIFY_CONTAINS(proof->toPlainText(), "Of 48 answers");
        QCOMPARE(user.find<QTreeView>("ranking")->model()->headerData(2, Qt::Horizontal),
                 "Only its\nweights\n(dB)");
        QVERIFY(!user.table()->isColumnHidden(Column::Harm));
        QVERIFY(user.cell(brokenLayer, Column::Harm).chopped(1).toDouble() > 90);
        QVERIFY(user.cell(brokenLayer, Column::Quality).chopped(3).toDouble() < 10);

        const QString promise = user.text("findings/clipping/gain");
        user.press("findings/clipping/applyFix");
        QCOMPARE(user.document().appliedTo(brokenLayer).activations,
                 parseScheme("uint8", Role::Activation));
        QVERIFY(ranked(user, 0, 0) != "block2.pw");
        const QString delivered =
            QRegularExpression(R"(\d+\.\d dB)").match(proof->toPlainText()).captured();
        VERIFY_CONTAINS(promise, " to " + delivered + ", and this layer");
        user.trigger("undo");
        QCOMPARE(ranked(user, 0, 0), "block2.pw");

        auto* ranking = user.find<QTreeView>("ranking");
        user.document().setCurrentLayer(0);
        ranking->setCurrentIndex(ranking->model()->index(0, 0));
        QTest::keyClick(ranking, Qt::Key_Return);
        QCOMPARE(user.document().currentLayer(), brokenLayer);
        QVERIFY(user.find<CompareView>()->isVisible());
    }

    void aDiagnosisCanBeCancelledAndStartedAgain()
    {
        WindowDriver user;
        openBrokenSample(user);
        user.find<QAction>("diagnose")->trigger();
        user.press("cancel");
        QCOMPARE(user.text("verdict"), "The diagnosis was cancelled.");
        user.press("diagnoseAgain");
        QCOMPARE(ranked(user, 0, 0), "block2.pw");
    }

    void withoutDataItAsksForSome()
    {
        const Scratch folder;
        WindowDriver user;
        user.drop({saveTinyModel(folder / "tiny.onnx")});
        user.trigger("diagnose");
        QVERIFY(user.find<PlotView>("harmPlot")->plot().offersData);
        user.trigger("tune");
        QVERIFY(user.find<PathField>()->isVisible());
    }

    void aSearchKeepsWhatIsPinnedAndItsRecipesBecomeRuns()
    {
        WindowDriver user;
        openBrokenSample(user);
        const Recipe before = user.document().recipe();
        user.tune(0, 25);
        VERIFY_CONTAINS(user.text("tuneOutcome"), "No quantized model was found");
        // The rows' order depends on timings, and one of them is the recipe as it stands.
        auto* table = user.find<QTreeWidget>("tradeOffs");
        for (int row = 0; user.document().recipe() == before; ++row) {
            QVERIFY(row < table->topLevelItemCount());
            table->setCurrentItem(table->topLevelItem(row));
            user.press("applyPoint");
        }
        QCOMPARE(user.document().appliedTo(brokenLayer).activations,
                 before.rules.at(0).activations);
        user.find<QDialog>()->close();
        user.trigger("undo");
        QCOMPARE(user.document().recipe(), before);

        user.document().setRecipe({}, "Mend");
        user.tune(0, 25);
        VERIFY_CONTAINS(user.text("tuneOutcome"), "Found");
        user.press("toRuns");
        user.choose("xAxis", "against size");
        const auto* plot = user.find<PlotView>("tradeOffPlot");
        QCOMPARE(plot->plot().rules.back().name, "goal");
        QCOMPARE(plot->plot().rules.back().position, 25.0);
        const auto [smallest, largest] =
            std::ranges::minmax(plot->plot().points, {}, &PlotPoint::x);
        QVERIFY(smallest.isHollow);
        for (const PlotPoint& point : {smallest, largest}) {
            user.clickOn(*plot, point.x, point.y);
            user.trigger("restoreRun");
            const auto bytes =
                evaluate(user.document().workspace(), user.document().recipe(), {.size = true})
                    .outputBytes;
            VERIFY_NEAR(static_cast<double>(bytes) / 1e6, point.x, 1e-3);
        }
    }

    void aRemedyForTheWholeModelGainsWhatItSays()
    {
        WindowDriver user;
        user.window.open(sample("model.onnx"), {sample("test.npz"), 24});
        user.settle();
        user.document().setRecipe({.weights = parseScheme("int4:tensor", Role::Weight)}, "Break");
        user.trigger("diagnose");
        const QString promise = user.text("remedy/remedyGain");
        VERIFY_CONTAINS(promise, "times float's");
        user.press("remedy/applyRemedy");
        const QString delivered = QRegularExpression(R"(\d+\.\d dB)")
                                      .match(user.find<QTextBrowser>("proof")->toPlainText())
                                      .captured();
        VERIFY_CONTAINS(promise, " to " + delivered);
    }

    void theFirstRunAppliesWhatAutoFinds()
    {
        WindowDriver user;
        user.trigger("trySample");
        user.awaitSearch();
        VERIFY_CONTAINS(user.text("tuneOutcome"), "Found, with a good verdict.");
        VERIFY_CONTAINS(user.text("tuneOutcome"), "The recipe is now");
        QCOMPARE(user.document().history().undoText(), "Auto");
        user.find<QDialog>()->close();
        user.trigger("undo");
        QCOMPARE(user.document().recipe(), Recipe());
    }

    void cancellingAutoKeepsTheBestSoFar()
    {
        WindowDriver user;
        user.trigger("openSample");
        user.find<QAction>("auto")->trigger();
        auto* dialog = user.find<TuneDialog>();
        // The search waits for nothing, so it is stopped from the first answer that it delivers.
        connect(user.find<QTreeView>("tradeOffs")->model(), &QAbstractItemModel::rowsInserted,
                dialog->findChild<QPushButton*>("cancel"), &QPushButton::click);
        user.awaitSearch();
        VERIFY_CONTAINS(user.text("tuneOutcome"), "stopped early");
        QCOMPARE(user.document().history().undoText(), "Auto");
    }

    void autoWithoutDataSaysThatQualityIsUnmeasured()
    {
        WindowDriver user;
        user.drop({sample("model.onnx")});
        user.trigger("auto");
        user.awaitSearch();
        VERIFY_CONTAINS(user.text("tuneOutcome"), "Its quality is unmeasured.");
        QCOMPARE(user.document().recipe().form, Form::Storage);
    }

    void autoKeepsWhatTheRecipeHasChosen()
    {
        WindowDriver user;
        user.drop({sample("model.onnx")});
        const Scheme weights = parseScheme("int8:tensor", Role::Weight);
        user.document().setRecipe({.weights = weights}, "Choose");
        user.trigger("auto");
        user.awaitSearch();
        QCOMPARE(user.document().recipe().weights, weights);
    }

    void stateIsChosenWithTheDataAndKeptInTheProject()
    {
        const Scratch folder;
        GraphFile file =
            graphOf({1, 2}, {{"Add", {"x", "s"}, {"sum"}}, {"MatMul", {"sum", "w"}, {"y"}}},
                    {{"w", Tensor::from({2, 2}, std::vector{0.9F, 0.1F, -0.1F, 0.9F})}});
        file.graph.inputs.push_back({"s", DType::Float32, Shape{1, 2}});
        StagedOutput output(folder / "stream.onnx");
        writeOnnx(file, output);
        output.commit();
        WindowDriver user;
        user.drop({folder / "stream.onnx"});
        user.trigger("chooseData");
        user.find<QLineEdit>("calibrationPath")->setText("random");
        user.choose("state1", "from the output y");
        user.find<QDialog>()->accept();
        user.settle();
        user.trigger("diagnose");
        VERIFY_CONTAINS(user.find<QTextBrowser>("proof")->toPlainText(), "on its own state");
        user.answer("save", folder / "stream.qscope");
        user.drop({user.document().projectPath()});
        QCOMPARE(user.document().workspace().dataSettings().state, (StateLinks{{"s", "y"}}));
    }
};

QTEST_MAIN(TestAccuracy)
#include "tst_accuracy.moc"
