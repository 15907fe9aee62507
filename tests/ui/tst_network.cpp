// The pages that show the whole network, its runs and its answers.
#include "engine/backends/devices.h"
#include "engine/data/array_writer.h"
#include "engine/plan/recipe_file.h"
#include "tests/ui/window_driver.h"
#include "ui/document/preferences.h"
#include "ui/pages/runs_table.h"
#include "viewers/answers/picture_panel.h"
#include "viewers/graph/graph_view.h"
#include "viewers/kit/theme.h"

#include <QAbstractItemModelTester>
#include <QMenu>
#include <QToolButton>
#include <QTreeWidget>
#include <QXmlStreamReader>

using namespace quantscope;
using namespace quantscope::test;

namespace {

void openBlocks(WindowDriver& user, const Scratch& folder, int count)
{
    user.window.open(saveModel(folder / "blocks.onnx", blocksGraph(count)), {"random"});
    user.settle();
}

std::size_t itemNamed(const GraphView& view, const std::string& name)
{
    const std::vector<OutlineItem>& items = view.scene().graph->outline->items;
    return std::ranges::find(items, name, &OutlineItem::name) - items.begin();
}

QPoint headOf(const GraphView& view, const std::string& name)
{
    const QRectF area = view.areaOf(itemNamed(view, name));
    return QPointF(area.center().x(), area.top() + 8).toPoint();
}

/// Opens y = x W for one sample, with the weights rounded to whole numbers, and shows the answers.
/// Each of the `shapes` is that of an output, which takes the next columns of y.
void showAnswers(WindowDriver& user, const Scratch& folder, const Tensor& sample,
                 std::vector<float> outputs,
                 const std::vector<std::pair<std::string, Shape>>& shapes,
                 std::optional<TaskKind> task)
{
    // The sample's first value is 1, and so the first row of W is the float model's answer.
    const std::int64_t width = std::ssize(outputs);
    outputs.resize(outputs.size() * sample.size());
    GraphFile file =
        graphOf(sample.shape(), {{"Flatten", {"x"}, {"row"}}, {"MatMul", {"row", "w"}, {"all"}}},
                {{"w", Tensor::from({static_cast<std::int64_t>(sample.size()), width}, outputs)}});
    file.graph.outputs.clear();
    for (std::int64_t start = 0; const auto& [name, shape] : shapes) {
        std::vector<std::int64_t> places(elementCount(shape));
        std::iota(places.begin(), places.end(), std::exchange(start, start + std::ssize(places)));
        file.graph.initializers.push_back(
            {name + "_at", Tensor::from({shape.begin() + 1, shape.end()}, places)});
        file.graph.nodes.push_back(
            {"Gather", {"all", name + "_at"}, {name}, {{"axis", std::int64_t{1}}}});
        file.graph.outputs.push_back({name, DType::Float32, shape});
    }
    StagedOutput data(folder / "sample.npz");
    writeNpz({{"x", sample}}, data);
    data.commit();
    user.window.open(saveModel(folder / "answering.onnx", file),
                     {.calibration = folder / "sample.npz", .task = task});
    user.settle();
    user.document().setRecipe({parseScheme("int8:tensor:range=-127..127", Role::Weight), Scheme()},
                              "Round");
    user.trigger("showAnswers");
}

Tensor firstIsOne(const Shape& shape)
{
    std::vector<float> values(elementCount(shape));
    values.front() = 1;
    return Tensor::from(shape, values);
}

} // namespace

class TestNetwork : public QObject {
    Q_OBJECT
private slots:
    void init()
    {
        becomeNewUser();
        applyTheme(Theme::Light);
    }

    void theGraphOpensFindsAndSharesItsSelection()
    {
        const Scratch folder;
        WindowDriver user;
        openBlocks(user, folder, 3);
        user.trigger("showGraph");
        auto* view = user.find<GraphView>();
        const auto boxes = [view] { return view->scene().graph->layout.items.size(); };
        QCOMPARE(boxes(), 8U);
        VERIFY_NEAR(present(view->scene().figureOf(0)), 1.0, 1e-9); // The shares of the harm.

        QTest::mouseClick(view, Qt::LeftButton, {}, headOf(*view, "layers.1"));
        QCOMPARE(user.document().selection(), (std::vector<std::size_t>{2, 3}));
        QCOMPARE(user.table()->selectionModel()->selectedRows().size(), 2);
        QVERIFY(user.text("graphItem").endsWith("It feeds: y"));
        emit user.find<QMenu>("graphMenu")->aboutToShow();
        user.trigger("applyCardA");
        QCOMPARE(user.cell(1, Column::Applied) + ' ' + user.cell(3, Column::Applied),
                 "int8:channel int8:tensor");

        QTest::mouseDClick(view, Qt::LeftButton, {}, headOf(*view, "layers.1"));
        user.settle();
        QCOMPARE(boxes(), 12U);
        view->setFocus();
        for (int i = 0; i < 3; ++i)
            user.key(Qt::Key_Down);
        QCOMPARE(user.document().selection(), std::vector<std::size_t>{3});
        user.key(Qt::Key_Return);
        QVERIFY(user.find<CompareView>()->isVisible());
        QCOMPARE(user.text("layerTitle"), "layers.1.mlp.up_proj  ·  MatMul");
        user.trigger("showGraph");
        user.trigger("foldBlock");
        QCOMPARE(boxes(), 8U);

        user.click(5);
        QVERIFY(view->scene().marked
                == std::set{
                    present(view->scene().graph->layout.placeOf[itemNamed(*view, "layers.2")])});
        QTest::keyClicks(user.find<QLineEdit>("graphSearch"), "0/ATTN");
        user.settle();
        QCOMPARE(user.document().currentLayer(), 0U);
        QVERIFY(
            view->rect().contains(view->areaOf(itemNamed(*view, "layers.0.attn.q_proj")).toRect()));
        QVERIFY(user.text("graphItem").endsWith("It feeds: y, early"));
        const std::size_t before = boxes();
        user.press("showShapes");
        QCOMPARE(boxes(), before + 1);
    }

    void theGraphPansZoomsAndIsSaved()
    {
        const Scratch folder;
        WindowDriver user;
        openBlocks(user, folder, 70);
        user.trigger("showGraph");
        auto* view = user.find<GraphView>();
        const auto isInView = [view](const char* name) {
            return view->rect().contains(headOf(*view, name));
        };
        QVERIFY(isInView("x") && !isInView("y"));
        QTest::mouseClick(view, Qt::LeftButton, {},
                          view->minimapArea().bottomLeft().toPoint() + QPoint(38, -3));
        QVERIFY(!isInView("x") && isInView("y"));
        const QPoint start = headOf(*view, "layers.68");
        QTest::mousePress(view, Qt::LeftButton, {}, start);
        QMouseEvent drag(QEvent::MouseMove, start + QPoint(0, 50), {}, Qt::NoButton, Qt::LeftButton,
                         {});
        QApplication::sendEvent(view, &drag);
        QTest::mouseRelease(view, Qt::LeftButton, {}, start + QPoint(0, 50));
        QCOMPARE(headOf(*view, "layers.68"), start + QPoint(0, 50));
        QTest::keyClick(view, Qt::Key_Home);
        QVERIFY(isInView("x") && isInView("y"));

        user.choose("colouring", "Colour by bytes");
        // Two layers of 64 codes, each with 8 scales of 4 bytes.
        QCOMPARE(view->scene().figureText(itemNamed(*view, "layers.5")), "192 B");
        user.choose("colouring", "Colour by time");
        QVERIFY(view->scene().figureOf(itemNamed(*view, "layers.5")) > 0.0);

        user.answer("saveGraphSvg", folder / "graph.svg");
        QXmlStreamReader svg(contentOf(folder / "graph.svg"));
        svg.readNextStartElement();
        VERIFY_CONTAINS(svg.readElementText(QXmlStreamReader::IncludeChildElements), "layers.69");
        QVERIFY(!svg.hasError());
        user.answer("saveGraphPng", folder / "graph.png");
        QVERIFY(QImage(fromPath(folder / "graph.png")).height() > 70 * 46);
    }

    void theTableIsATreeAndManyLayersMakeOneRule()
    {
        const Scratch folder;
        WindowDriver user;
        const QAbstractItemModelTester tester(user.find<LayerTableModel>());
        user.drop({saveModel(folder / "blocks.onnx", blocksGraph(24))});
        const QAbstractItemModel* rows = user.table()->model();
        QCOMPARE(rows->rowCount(), 24);
        QCOMPARE(user.cell(3, Column::Name), "layers.3");
        QCOMPARE(rows->index(1, Column::Name, rows->index(3, 0)).data(), "mlp.up_proj");

        QTest::keyClicks(user.find<QLineEdit>("layerFilter"), "q_proj");
        user.table()->selectAll();
        QTest::keyClick(user.table(), Qt::Key_Space);
        user.settle();
        QCOMPARE(user.document().recipe().rules.size(), 1U);
        user.find<QLineEdit>("layerFilter")->clear();
        QCOMPARE(rows->index(3, Column::Number).data(Qt::CheckStateRole).toInt(),
                 Qt::PartiallyChecked);

        user.choose("grouping", "By role");
        QCOMPARE(user.cell(0, Column::Name) + ": " + user.cell(0, Column::Applied),
                 "attn.q_proj: float");
        QCOMPARE(rows->index(3, Column::Name, rows->index(0, 0)).data(), "layers.3");
        user.click(0, Column::Number);
        QCOMPARE(user.document().recipe(), Recipe());
    }

    void runsAreKeptComparedRestoredAndExported()
    {
        const Scratch folder;
        WindowDriver user;
        user.window.open(sample("model.onnx"), {sample("test.npz"), 16});
        user.settle();
        static_cast<void>(user.exportTo(folder / "first.onnx"));
        const QString firstSqnr = user.text("outputSqnr");
        user.document().setRecipe({.weights = parseScheme("int4:channel", Role::Weight),
                                   .rules = {{"stem.conv", Scheme(), Scheme()}}},
                                  "Edit");
        user.settle();
        user.answer("audit", folder / "first.onnx");
        user.trigger("showRuns");
        auto* table = user.find<RunsTable>();
        QCOMPARE(table->model()->rowCount(), 3);
        const auto cell = [&](int run, int column) { return user.cell(run, column, "runs"); };
        QCOMPARE("output SQNR " + cell(0, RunsTable::Sqnr), firstSqnr);
        QCOMPARE(cell(0, RunsTable::Samples), "16 calibration samples");
        QCOMPARE(cell(1, RunsTable::Name), "int4:channel + uint8, 1 rule  (current)");
        QCOMPARE(cell(2, RunsTable::Origin), "file");
        for (const int column : {RunsTable::Sqnr, RunsTable::Size})
            QCOMPARE(cell(2, column), cell(0, column));
        const PlotData& tradeOff = user.find<PlotView>("tradeOffPlot")->plot();
        QCOMPARE(tradeOff.rules.front().name, "float");
        QCOMPARE(std::ranges::count(tradeOff.points, recipeSlot, &PlotPoint::slot), 1);

        table->choose(1, false);
        table->choose(2, true);
        user.settle();
        const auto difference = [&](int row) {
            return QStringList{user.cell(row, 0, "differences"), user.cell(row, 1, "differences"),
                               user.cell(row, 2, "differences")};
        };
        QCOMPARE(difference(0), (QStringList{"Weights", "int8:channel", "int4:channel"}));
        QCOMPARE(difference(1), (QStringList{"stem.conv", "as its other layers", "float"}));
        const std::vector<PlotSeries> errors = user.find<PlotView>("errorByLayer")->plot().series;
        // The first layer is float in the second run, and the last has four bits fewer.
        QVERIFY(errors.at(1).values.front() < errors.at(0).values.front());
        QVERIFY(errors.at(1).values.back() > errors.at(0).values.back());

        table->choose(1, false);
        user.trigger("nameRun");
        user.type("<b>mine</b>");
        static_cast<void>(user.exportTo(folder / "again.onnx", "exportRun"));
        QCOMPARE(contentOf(folder / "again.onnx"), contentOf(folder / "first.onnx"));
        QCOMPARE(user.document().recipe().rules.size(), 1U);
        user.trigger("restoreRun");
        QCOMPARE(user.document().recipe(), Recipe());
        table->choose(2, false);
        user.trigger("removeRuns");
        QCOMPARE(cell(1, RunsTable::Origin), "file");
        user.trigger("undo");

        const RunLog saved = user.document().runs();
        user.answer("save", folder / "work.qscope");
        QVERIFY(openProject(folder / "work.qscope", backendFor("cpu")).choices.runs == saved);
        user.drop({folder / "work.qscope"});
        QCOMPARE(cell(0, RunsTable::Name), "<b>mine</b>  (current)");
        QCOMPARE(user.document().runs().runs.size(), saved.runs.size());
    }

    void aChangedClassIsShownByName()
    {
        WindowDriver user;
        user.trigger("openSample");
        user.document().setRecipe({.weights = parseScheme("int4:tensor", Role::Weight)}, "Break");
        user.trigger("showAnswers");
        const auto* samples = user.find<QTreeWidget>("answerList");
        QCOMPARE(samples->topLevelItem(0)->childCount() + samples->topLevelItem(1)->childCount(),
                 14);
        QVERIFY(user.cell(0, 0, "floatAnswer") != user.cell(0, 0, "quantizedAnswer"));
        VERIFY_CONTAINS(user.text("answerTitle"), " → ");
        QVERIFY(user.find<PicturePanel>()->isVisible());

        const Path moods = sourceFile("tests/fixtures/project_v2");
        user.drop({moods / "moods", moods / "reviews.txt"});
        user.press("discard");
        QVERIFY((QStringList{"glad", "sad"})
                    .contains(user.cell(0, 0, "floatAnswer").section(' ', 0, 0)));
        QVERIFY(!user.find<QTextBrowser>("inputText")->toPlainText().isEmpty());
    }

    void lostAndNewBoxesAreMarked()
    {
        const Scratch folder;
        WindowDriver user;
        // Rounding keeps the first box, and moves the second from 8.4..8.6 to 8..9.
        showAnswers(user, folder, firstIsOne({1, 3, 16, 16}),
                    {0, 0, 4, 8, 8.4F, 8.4F, 8.6F, 8.6F, 1, 1},
                    {{"boxes", {1, 2, 4}}, {"scores", {1, 2, 1}}}, TaskKind::Detection);
        VERIFY_CONTAINS(user.text("answerTitle"), "1 kept, 1 lost, 1 new");
        const std::vector<MarkedBox>& after = user.find<PicturePanel>("quantizedAnswer")->boxes();
        QCOMPARE(after.at(0).corners, (std::array{0.0, 0.0, 0.25, 0.5}));
        QVERIFY(!after.at(0).isChanged && after.at(1).isChanged);
    }

    void masksAndPicturesHaveADifference_data()
    {
        QTest::addColumn<int>("task");
        QTest::addColumn<QString>("title");
        QTest::newRow("mask") << static_cast<int>(TaskKind::Segmentation)
                              << "Sample #0:  25.0% of the pixels changed";
        QTest::newRow("picture") << static_cast<int>(TaskKind::Image) << "Sample #0";
    }

    void masksAndPicturesHaveADifference()
    {
        QFETCH(int, task);
        const Scratch folder;
        WindowDriver user;
        // A quarter of the scores are just above 0, and round to it.
        std::vector<float> scores(256, -3);
        std::fill_n(scores.begin(), 64, 0.3F);
        showAnswers(user, folder, firstIsOne({1, 1, 16, 16}), scores, {{"y", {1, 1, 16, 16}}},
                    static_cast<TaskKind>(task));
        QTEST(user.text("answerTitle"), "title");
        const QList<PicturePanel*> panels = user.window.findChildren<PicturePanel*>();
        QCOMPARE(panels.size(), 4); // The input, both answers, and their difference.
        QApplication::processEvents();
        const QImage difference = panels.back()->grab().toImage();
        const QPoint middle = difference.rect().center();
        QVERIFY(difference.pixel(middle)
                != difference.pixel(middle - QPoint(0, difference.width() * 3 / 8)));
    }

    void changedTokensAreMarked()
    {
        const Scratch folder;
        WindowDriver user;
        // At the second position 2.4 leads 2.3, until both are 2 and the earlier wins.
        showAnswers(user, folder, firstIsOne({1, 2}), {5, 0, 0, 0, 2.3F, 2.4F},
                    {{"logits", {1, 2, 3}}}, TaskKind::Language);
        QCOMPARE(user.find<QTextBrowser>("floatAnswer")->toPlainText(), " 0 2");
        const auto* after = user.find<QTextBrowser>("quantizedAnswer");
        QCOMPARE(after->toPlainText(), " 0 1");
        QCOMPARE(after->toHtml().count("background-color"), 1);
        user.choose("answerView", "Output logits");
        QCOMPARE(user.window.findChildren<PicturePanel*>().size(), 3); // Heat maps.
    }

    void changedWordsAreMarkedBesideTheTranscript()
    {
        const Path speech = sourceFile("tests/fixtures/project_v6");
        WindowDriver user;
        user.drop({speech / "model", speech / "sounds/one.flac"});
        user.document().setRecipe({.weights = parseScheme("int4:tensor", Role::Weight)}, "Break");
        user.trigger("showAnswers");
        QCOMPARE(user.find<QTextBrowser>("transcript")->toPlainText(), "<b>Abba</b>, cab!");
        const auto* before = user.find<QTextBrowser>("floatAnswer");
        QCOMPARE(before->toPlainText(), "ABBA CAB");
        QVERIFY(user.find<QTextBrowser>("quantizedAnswer")->toPlainText() != "ABBA CAB");
        VERIFY_CONTAINS(before->toHtml(), "background-color");
    }

    void anyOtherOutputIsDrawnAsCurves()
    {
        const Scratch folder;
        WindowDriver user;
        showAnswers(user, folder, firstIsOne({1, 2}), {1.25F, -7, 3.75F}, {{"y", {1, 3}}},
                    TaskKind::None);
        const QList<PlotView*> plots = user.window.findChildren<PlotView*>();
        const PlotData& both = (*std::ranges::find_if(plots, &QWidget::isVisible))->plot();
        QCOMPARE(both.series.at(0).values, (std::vector{1.25, -7.0, 3.75}));
        QCOMPARE(both.series.at(1).values, (std::vector{1.0, -7.0, 4.0}));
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

QTEST_MAIN(TestNetwork)
#include "tst_network.moc"
