// What follows an edit from the prediction, before anything has been run, and the room for it.
#include "engine/data/array_writer.h"
#include "tests/ui/window_driver.h"
#include "ui/document/preferences.h"
#include "ui/pages/rules_model.h"
#include "viewers/graph/graph_view.h"
#include "viewers/kit/theme.h"
#include "viewers/model/size_slider.h"

#include <QMenu>
#include <QScrollBar>

using namespace quantscope;
using namespace quantscope::test;

namespace {

void openFewSamples(WindowDriver& user)
{
    user.window.open(sample("model.onnx"), {sample("calibration.npz"), 24});
    user.settle();
}

/// The first number in the text.
double numberIn(const QString& text)
{
    return QRegularExpression(R"(-?\d+(\.\d+)?)").match(text).captured().toDouble();
}

/// Opens a layer whose result has a channel a thousand times as wide as the one that the output
/// reads. A Tanh follows it, so that no layer reads that result.
void openWideResult(WindowDriver& user, const Scratch& folder)
{
    const GraphFile file =
        graphOf({1, 2, 4, 4},
                {{"Conv", {"x", "w1"}, {"a"}, {}, "stem"},
                 {"Tanh", {"a"}, {"b"}},
                 {"Conv", {"b", "w2"}, {"y"}, {}, "head"}},
                {{"w1", Tensor::from({2, 2, 1, 1}, std::vector{0.2F, 0.1F, 200.0F, 100.0F})},
                 {"w2", Tensor::from({2, 2, 1, 1}, std::vector{1.0F, 0.0F, -0.5F, 0.0F})}});
    StagedOutput data(folder / "x.npz");
    writeNpz({{"x", Tensor::from({48, 2, 4, 4}, gaussian(std::size_t{48} * 32))}}, data);
    data.commit();
    user.drop({saveModel(folder / "wide.onnx", file), folder / "x.npz"});
}

bool isPredicted(const WindowDriver& user, const char* label)
{
    return user.find<QLabel>(label)->font().italic();
}

void drag(SizeSlider& slider, QEvent::Type type, double share)
{
    const QPointF pixel(share * slider.width(), 10);
    QMouseEvent event(type, pixel, pixel, type == QEvent::MouseMove ? Qt::NoButton : Qt::LeftButton,
                      Qt::LeftButton, {});
    QApplication::sendEvent(&slider, &event);
}

} // namespace

class TestAtOnce : public QObject {
    Q_OBJECT
private slots:
    void initTestCase() { applyTheme(Theme::Light); }
    void init() { becomeNewUser(); }

    void aResultIsARowThatIsComparedChangedAndSwitchedOff()
    {
        const Scratch folder;
        WindowDriver user;
        openWideResult(user, folder);
        const auto ofResult = [&](int column) {
            return user.quantizer(0, "result", column).data().toString();
        };
        QCOMPARE(ofResult(Column::Applied), "uint8");
        QVERIFY(numberIn(ofResult(Column::Harm)) > 95);
        QVERIFY(numberIn(user.text("outputSqnr")) < 3);

        user.click(user.quantizer(0, "result"));
        QCOMPARE(user.text("layerTitle"), "stem: result  ·  Conv");
        const PlotData& values = user.find<CompareView>()->plots().front()->plot();
        QCOMPARE(values.xLabel, "result value");
        QVERIFY(values.series.front().end() > 400);
        user.choose("card0/activations/format", "uint16");
        const double promised = numberIn(user.text("card0/effect"));
        user.trigger("card0/applyToLayer");
        QCOMPARE(ofResult(Column::Applied), "uint16");
        QCOMPARE(user.quantizer(0, "input", Column::Applied).data(), "uint8");
        VERIFY_NEAR(numberIn(user.text("outputSqnr")), promised, 3);

        user.trigger("undo");
        user.click(user.quantizer(0, "result", Column::Number));
        QCOMPARE(ofResult(Column::Applied), "float");
        QVERIFY(numberIn(user.text("outputSqnr")) > 28);
        user.exportTo(folder / "out.onnx");
        for (const Node& node : readOnnx(folder / "out.onnx").content.graph.nodes)
            QVERIFY(!node.is("QuantizeLinear") || node.input(0) != "a");
        user.click(user.quantizer(0, "result", Column::Number));
        QCOMPARE(user.document().recipe(), Recipe());
    }

    void aPoorVerdictNamesItsCauseAndIsFixed()
    {
        const Scratch folder;
        WindowDriver user;
        openWideResult(user, folder);
        QCOMPARE(user.text("grade"), "Poor");
        QCOMPARE(user.find<QLabel>("grade")->palette().windowText().color(),
                 gradeColor(2, user.window.palette()));
        VERIFY_CONTAINS(user.find<QToolButton>("cause")->text(), "from stem: result");
        user.press("cause");
        QCOMPARE(user.table()->currentIndex().siblingAtColumn(Column::Name),
                 user.quantizer(0, "result"));
        user.press("fixVerdict");
        QCOMPARE(user.text("grade"), "Good");
        QVERIFY(!user.find<QPushButton>("fixVerdict")->isVisible());
        QCOMPARE(user.document().history().undoText(), "Fix");
    }

    void theFixOfOneFaultLeavesTheRestOfTheRecipe()
    {
        WindowDriver user;
        openFewSamples(user);
        const Scheme blocks = parseScheme("int8:block32", Role::Weight);
        user.document().setRecipe(
            {.weights = blocks,
             .activations = Scheme(),
             .rules = {{"block2.pw", parseScheme("int2:tensor", Role::Weight)}}},
            "Break");
        user.settle();
        VERIFY_CONTAINS(user.find<QToolButton>("cause")->text(), "from block2.pw: weights");
        user.press("fixVerdict");
        QCOMPARE(user.document().recipe().weights, blocks);
        QCOMPARE(user.cell(4, Column::Applied), "int8:channel");
        QCOMPARE(user.text("grade"), "Good");
    }

    void theHarmOfTheRowsAddsUp()
    {
        WindowDriver user;
        openFewSamples(user);
        const QAbstractItemModel* rows = user.table()->model();
        double whole = 0;
        for (int layer = 0; layer < rows->rowCount(); ++layer) {
            const QModelIndex parent = rows->index(layer, 0);
            double own = 0;
            for (int row = 0; row < rows->rowCount(parent); ++row) {
                const QModelIndex harm = rows->index(row, Column::Harm, parent);
                if (!harm.data().toString().startsWith('('))
                    own += harm.data(LayerTableModel::BarRole).toDouble();
            }
            VERIFY_NEAR(
                own, parent.siblingAtColumn(Column::Harm).data(LayerTableModel::BarRole).toDouble(),
                1e-9);
            whole += own;
        }
        VERIFY_NEAR(whole, 1.0, 1e-9);
        // The stem's result is what the next layer reads.
        QCOMPARE(user.quantizer(0, "result", Column::Harm).data(),
                 '(' + user.quantizer(1, "input", Column::Harm).data().toString() + ')');
    }

    void aPredictionComesFirstAndTheMeasurementReplacesIt()
    {
        WindowDriver user;
        openFewSamples(user);
        user.click(12); // 192 channels of 128.
        user.choose("card0/weights/granularity", "per channel");
        user.choose("card0/weights/format", "int4");
        // Half a byte for each of 24,576 weights.
        VERIFY_CONTAINS(user.text("card0/effect"), "−12.3 kB");
        const double promised = numberIn(user.text("card0/effect"));

        QStringList atPrediction;
        const Previews& previews = user.window.results().previews();
        const QObject listener;
        connect(&previews, &Previews::changed, &listener, [&] {
            if (previews.freshPrediction() != nullptr && atPrediction.isEmpty()
                && isPredicted(user, "outputSqnr") && isPredicted(user, "size")
                && !user.find<QLabel>("grade")->isEnabled())
                atPrediction << user.text("outputSqnr") << user.cell(12, Column::Applied)
                             << user.cell(12, Column::Harm);
        });
        user.trigger("card0/applyToLayer");
        QCOMPARE(numberIn(atPrediction.value(0)), promised);
        QCOMPARE(atPrediction.value(1), "int4:channel");
        QCOMPARE(atPrediction.value(2), user.cell(12, Column::Harm));
        QVERIFY(!isPredicted(user, "outputSqnr") && !isPredicted(user, "size"));
        VERIFY_NEAR(numberIn(user.text("outputSqnr")), promised, 3);
    }

    void theApplyMenuPredictsForAllLayers()
    {
        WindowDriver user;
        openFewSamples(user);
        QMenu* menu = user.find<QPushButton>("card0/apply")->menu();
        menu->popup({});
        user.settle();
        const double promised = numberIn(user.find<QAction>("card0/applyToAll")->text());
        menu->hide();
        user.trigger("card0/applyToAll");
        VERIFY_NEAR(numberIn(user.text("outputSqnr")), promised, 4);
        QVERIFY(promised < 25); // With one scale for each tensor, dead channels harm it.
    }

    void fourCardsHaveRoomForTheirPredictions()
    {
        WindowDriver user;
        openFewSamples(user);
        user.trigger("addCard");
        user.trigger("addCard");
        for (int card = 0; card < 4; ++card) {
            const auto* effect = user.find<QLabel>(QString("card%1/effect").arg(card));
            QVERIFY(effect->text().contains("dB"));
            QVERIFY(effect->fontMetrics().horizontalAdvance(effect->text()) <= effect->width());
        }
    }

    void sortingByNumberRestoresTheQuantizersOrder()
    {
        const Scratch folder;
        WindowDriver user;
        openWideResult(user, folder);
        user.table()->sortByColumn(Column::Harm, Qt::DescendingOrder);
        QCOMPARE(user.quantizer(0, "result", Column::Name).row(), 0);
        user.table()->sortByColumn(Column::Number, Qt::AscendingOrder);
        QCOMPARE(user.quantizer(0, "result", Column::Name).row(), 2);
    }

    void draggingAClipLineMovesTheCardsFigure()
    {
        WindowDriver user;
        openFewSamples(user);
        user.click(3);
        QApplication::processEvents();
        const PlotView& input = user.plot(Topic::Activations);
        const double upper = input.plot().markers.at(3).position;
        double last = numberIn(user.text("card1/effect"));
        WindowDriver::mouse(input, QEvent::MouseButtonPress, upper, 100);
        for (const double share : {0.4, 0.2, 0.1}) {
            WindowDriver::mouse(input, QEvent::MouseMove, share * upper, 100);
            user.settle();
            const double now = numberIn(user.text("card1/effect"));
            QVERIFY(now < std::exchange(last, now));
            QVERIFY(user.document().recipe().rules.empty());
        }
    }

    void theSizeSliderShowsItsRecipeAndAppliesItOnRelease()
    {
        WindowDriver user;
        openFewSamples(user);
        auto* slider = user.find<SizeSlider>();
        drag(*slider, QEvent::MouseButtonPress, 0.95);
        user.settle();
        const double accurate = numberIn(user.text("outputSqnr"));
        drag(*slider, QEvent::MouseMove, 0);
        user.settle();
        QCOMPARE(user.document().recipe(), Recipe());
        QVERIFY(user.cell(12, Column::Applied).startsWith("int4"));
        QVERIFY(isPredicted(user, "outputSqnr")
                && numberIn(user.text("outputSqnr")) < accurate - 20);
        const double promisedKb = numberIn(user.text("size").section("→", 1));

        drag(*slider, QEvent::MouseButtonRelease, 0);
        user.settle();
        QVERIFY(!isPredicted(user, "size") && user.cell(12, Column::Applied).startsWith("int4"));
        VERIFY_NEAR(numberIn(user.text("size").section("→", 1)), promisedKb, promisedKb / 8);
        const Recipe smallest = user.document().recipe();
        QTest::keyClick(slider, Qt::Key_PageUp);
        QVERIFY(user.document().recipe() != smallest);
        user.trigger("undo");
        user.trigger("undo");
        QCOMPARE(user.document().recipe(), Recipe());
    }

    void aCardThatTheFormRefusesBringsAnotherForm()
    {
        WindowDriver user;
        openFewSamples(user);
        user.document().setRecipe({.activations = Scheme(), .form = Form::Storage}, "Store");
        user.click(3);
        user.trigger("card1/applyToLayer");
        QCOMPARE(user.quantizer(3, "input", Column::Applied).data(), "uint8");
        QCOMPARE(user.quantizer(5, "input", Column::Applied).data(), "float");
        user.click(user.quantizer(3, "input", Column::Number));
        QCOMPARE(user.quantizer(3, "input", Column::Applied).data(), "float");
        QVERIFY(user.find<QLabel>("outputSqnr")->isEnabled());
    }

    void aProjectShowsItsHarmBeforeTheModelIsRun()
    {
        const Scratch folder;
        WindowDriver user;
        openFewSamples(user);
        user.document().setRecipe({.weights = parseScheme("int8:tensor", Role::Weight)}, "Break");
        user.answer("save", folder / "work.qscope");
        const QString harm = user.cell(1, Column::Harm);
        QVERIFY(numberIn(harm) > 30);

        WindowDriver later;
        std::optional<Workspace> first;
        connect(&later.document(), &Document::modelChanged,
                [&] { first = later.document().workspace(); });
        later.drop({folder / "work.qscope"});
        // It has no samples to run yet, and only blurred histograms of the activations.
        QVERIFY(!present(first).canEvaluate());
        VERIFY_NEAR(100
                        * present(present(first)
                                      .predict(present(first).plan(later.document().recipe()))
                                      .layers.at(1)
                                      .share),
                    numberIn(harm), 10);
        QVERIFY(later.document().workspace().canEvaluate() && !later.window.isWindowModified());
        VERIFY_NEAR(numberIn(later.cell(1, Column::Harm)), numberIn(harm), 3);
        QCOMPARE(later.text("outputSqnr"), user.text("outputSqnr"));

        later.trigger("showRuns");
        for (const char* axis : {"against speed", "against size"}) {
            later.choose("xAxis", axis);
            QApplication::processEvents();
            const auto* plot = later.find<PlotView>("tradeOffPlot");
            QCOMPARE(plot->plot().points.size(), 2U);
            for (const PlotPoint& point : plot->plot().points)
                QVERIFY(plot->rect().contains(plot->pixelAt(point.x, point.y)));
        }
        const auto* plot = later.find<PlotView>("tradeOffPlot");
        const std::vector<PlotPoint>& points = plot->plot().points;
        QVERIFY(std::abs(plot->pixelAt(points[0].x, 0).x() - plot->pixelAt(points[1].x, 0).x())
                > plot->width() / 2);
    }

    void aBlockSaysWhatStaysInFloat()
    {
        const Scratch folder;
        GraphFile file = blocksGraph(3);
        for (Node& node : file.graph.nodes)
            node.op = node.op == "Relu" ? "Tanh" : node.op;
        WindowDriver user;
        user.window.open(saveModel(folder / "blocks.onnx", file), {"random"});
        user.settle();
        user.trigger("showGraph");
        auto* view = user.find<GraphView>();
        const std::vector<OutlineItem>& items = view->scene().graph->outline->items;
        emit view->itemPicked(
            std::ranges::find(items, "layers.1", &OutlineItem::name) - items.begin(), false);
        VERIFY_CONTAINS(user.text("graphItem"), "1 Tanh");
    }

    void anyPlotFillsThePage()
    {
        WindowDriver user;
        openFewSamples(user);
        QApplication::processEvents();
        auto* view = user.find<CompareView>();
        QVERIFY(view->width() * view->height() > 0.45 * 1366 * 768);
        PlotPanel* panel = view->panels().at(2);
        const QRect place = panel->geometry();
        panel->findChild<QToolButton*>("fill")->click();
        QTRY_COMPARE(panel->size(), view->size());
        user.click(3);
        QCOMPARE(panel->plots().front()->drawn().front().values.size(), 32U);
        user.trigger("fillPage");
        QTRY_COMPARE(panel->geometry(), place);

        user.trigger("showAnswers");
        user.trigger("fillPage");
        user.document().setLayersQuantized({0}, false); // The frame's owner goes with the answers.
        user.settle();
        QTRY_VERIFY(
            std::ranges::none_of(user.window.findChildren<PlotFrame*>(), &PlotFrame::isFilling));
    }

    void longRulesWrap()
    {
        const Scratch folder;
        WindowDriver user;
        const std::string name = concat(std::string(150, 'a'), std::string(150, 'b'));
        user.drop({saveTinyModel(folder / "tiny.onnx", name)});
        user.document().setRecipe({.rules = {{name, Scheme()}}}, "Rule");
        user.trigger("showRules");
        auto* rules = user.find<QTreeView>("rules");
        const auto heightOf = [rules](int row) {
            return rules->visualRect(rules->model()->index(row, RulesModel::Match)).height();
        };
        QTRY_VERIFY(heightOf(1) > 2 * heightOf(0));
        QCOMPARE(rules->horizontalScrollBar()->maximum(), 0);
    }

    void theFirstScreenLeadsToARecentFile()
    {
        const Scratch folder;
        addRecentFile(saveTinyModel(folder / "tiny.onnx"));
        WindowDriver user;
        QVERIFY(user.find<QWidget>("dropZone")->isVisible());
        auto* recent = user.find<QTreeView>("recent");
        QTest::mouseClick(recent->viewport(), Qt::LeftButton, {},
                          recent->visualRect(recent->model()->index(0, 0)).center());
        user.settle();
        QCOMPARE(user.cell(0, Column::Name), "dense");
    }
};

QTEST_MAIN(TestAtOnce)
#include "tst_at_once.moc"
