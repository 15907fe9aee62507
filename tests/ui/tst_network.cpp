// The pages that show the whole network and its runs.
#include "engine/backends/devices.h"
#include "tests/ui/window_driver.h"
#include "ui/pages/runs_table.h"
#include "viewers/graph/graph_view.h"
#include "viewers/kit/theme.h"

#include <QAbstractItemModelTester>
#include <QMenu>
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
};

QTEST_MAIN(TestNetwork)
#include "tst_network.moc"
