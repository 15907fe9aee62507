#include "engine/backends/devices.h"
#include "engine/outline/graph_figures.h"
#include "engine/outline/graph_layout.h"
#include "engine/outline/layer_names.h"
#include "engine/outline/repeats.h"
#include "engine/plan/layer_patterns.h"
#include "engine/plan/recipe_edits.h"
#include "engine/workspace/workspace.h"
#include "tests/support/graphs.h"
#include "tests/support/helpers.h"

#include <QRectF>

using namespace quantscope;
using namespace quantscope::test;

namespace {

QStringList namesOf(const Outline& outline, const std::vector<std::size_t>& items)
{
    QStringList names;
    for (const std::size_t item : items)
        names << QString::fromStdString(outline.items[item].name);
    return names;
}

QStringList shownIn(const Outline& outline, const Folding& folding)
{
    std::vector<std::size_t> items;
    for (const PlacedItem& placed : layOut(outline, folding).items)
        items.push_back(placed.item);
    return namesOf(outline, items);
}

QRectF rectOf(const Area& area)
{
    return {area.x, area.y, area.width, area.height};
}

} // namespace

class TestOutline : public QObject {
    Q_OBJECT
private slots:
    void namesLoseWhatIsCommon()
    {
        const std::vector<LayerName> names = nameLayers(Model(blocksGraph(3)));
        QCOMPARE(names.at(3).brief, "layers.1.mlp.up_proj");
        QCOMPARE(names.at(3).module, "layers.1");
        QCOMPARE(names.at(3).role, "mlp.up_proj");
        QCOMPARE(joinPath(pathOfName("/layer1/layer1.0/conv1")), "layer1.0.conv1");
    }

    void repeatedModulesAndShapeArithmeticAreFolded()
    {
        const Outline outline = outlineOf(Model(blocksGraph(3)));
        QCOMPARE(shownIn(outline, {}),
                 (QStringList{"x", "layers.0", "layers.1", "layers.2", "Relu", "Reshape", "y",
                              "early"}));
        QVERIFY(shownIn(outline, {.showsShapeArithmetic = true}).contains("Shape"));
        QCOMPARE(namesOf(outline, outline.outputsFedBy(outline.itemOfLayer[1])),
                 (QStringList{"y", "early"}));
        QCOMPARE(namesOf(outline, outline.outputsFedBy(outline.itemOfLayer[2])), QStringList{"y"});
    }

    void constantDimensionsAreShapeArithmetic()
    {
        const std::vector<Attribute> firstAxis{{"axis", std::int64_t{0}}};
        GraphFile file = blocksGraph(1);
        file.graph.initializers = {{"zero", Tensor::from({1}, std::vector<std::int64_t>{0})},
                                   {"rest", Tensor::from({}, std::vector<std::int64_t>{-1})}};
        file.graph.nodes = {{"Shape", {"x"}, {"shape"}, {}, "Shape"},
                            {"Gather", {"shape", "zero"}, {"rows"}, {}, "Gather"},
                            {"Unsqueeze", {"rest", "zero"}, {"columns"}, {}, "Unsqueeze"},
                            {"Concat", {"rows", "columns"}, {"both"}, firstAxis, "Concat"},
                            {"Reshape", {"x", "both"}, {"y"}, {}, "Reshape"}};
        file.graph.outputs = {{"y", DType::Float32}};
        QCOMPARE(shownIn(outlineOf(Model(file)), {}), (QStringList{"x", "Reshape", "y"}));
    }

    void blocksAreFoundWithoutNames()
    {
        GraphFile file = blocksGraph(4);
        for (int i = 0; Node& node : file.graph.nodes)
            node.name = concat("node_", i++);
        const Outline outline = outlineOf(Model(file));
        QCOMPARE(shownIn(outline, {}).mid(1, 4),
                 (QStringList{"node_0 – node_2", "node_4 – node_6", "node_8 – node_10",
                              "node_12 – node_14"}));
        QCOMPARE(outline.items[outline.items[outline.itemOfLayer[5]].parent].layers,
                 (std::vector<std::size_t>{4, 5}));
    }

    void aModuleOfManyOtherNodesIsFolded()
    {
        const auto shownWith = [](int others) {
            std::vector<Node> nodes{{"MatMul", {"x", "w"}, {"v0"}, {}, "/embed/proj/MatMul"}};
            for (int i = 0; i < others; ++i)
                nodes.push_back(
                    {"Neg", {concat('v', i)}, {concat('v', i + 1)}, {}, concat("/embed/Neg_", i)});
            nodes.push_back({"MatMul", {concat('v', others), "w"}, {"y"}, {}, "/head/MatMul"});
            const Tensor weight = Tensor::from({2, 2}, std::vector{1.F, 2.F, -3.F, 4.F});
            return shownIn(outlineOf(Model(graphOf({1, 2}, nodes, {{"w", weight}}))), {});
        };
        QCOMPARE(shownWith(12), (QStringList{"x", "embed", "head", "y"}));
        QCOMPARE(shownWith(11).size(), 15);
    }

    void theLongerRepeatWins()
    {
        QVERIFY(findRepeats({9, 1, 2, 1, 2, 3, 1, 2, 1, 2, 3, 7, 7})
                == (std::vector<Repeat>{{1, 5, 2}, {11, 1, 2}}));
    }

    void aSubgraphOpens()
    {
        const auto branch = [](const std::string& name, const char* op) {
            return Graph{.name = name,
                         .attributeName = name,
                         .nodes = {{op, {"x"}, {name + "_y"}, {}, op}},
                         .outputs = {{name + "_y", DType::Float32, Shape{1}}}};
        };
        GraphFile file = graphOf({1},
                                 {{"If",
                                   {"c"},
                                   {"y"},
                                   {},
                                   "choice",
                                   {},
                                   {branch("then_branch", "Abs"), branch("else_branch", "Neg")}}},
                                 {});
        file.graph.inputs.push_back({"c", DType::Bool, Shape{}});
        const Outline outline = outlineOf(Model(file));
        QCOMPARE(shownIn(outline, {}), (QStringList{"x", "c", "choice", "y"}));
        Folding folding;
        folding.reveal(outline, outline.find("neg").at(0));
        QCOMPARE(
            shownIn(outline, folding),
            (QStringList{"x", "c", "choice", "then_branch", "else_branch", "Neg", "choice", "y"}));
    }

    void boxesNeverOverlapAndEdgesRunDown()
    {
        const Outline outline = outlineOf(Model(blocksGraph(4)));
        Folding folding{.showsShapeArithmetic = true};
        for (const std::size_t layer : {0, 4, 6})
            folding.reveal(outline, outline.itemOfLayer[layer]);
        const GraphLayout layout = layOut(outline, folding);
        for (const PlacedItem& one : layout.items) {
            QVERIFY(rectOf(layout.whole).contains(rectOf(one.area)));
            for (const PlacedItem& other : layout.items) {
                if (outline.isInside(other.item, one.item))
                    QVERIFY(rectOf(one.area).contains(rectOf(other.area)));
                else if (!outline.isInside(one.item, other.item))
                    QVERIFY(!rectOf(one.area).intersects(rectOf(other.area)));
            }
        }
        // Five edges go into each of three open blocks, one into the folded one, and six follow.
        QCOMPARE(layout.edges.size(), 22U);
        for (const PlacedEdge& edge : layout.edges) {
            QVERIFY(std::ranges::is_sorted(edge.route, {}, &Point::y));
            for (const Point& point : edge.route)
                QVERIFY(std::ranges::none_of(layout.items, [&](const PlacedItem& placed) {
                    return !placed.isOpen
                        && rectOf(placed.area).adjusted(1, 1, -1, -1).contains(point.x, point.y);
                }));
        }
    }

    void edgesShowWhereValuesAreConverted()
    {
        const Tensor weight = Tensor::from({2, 2, 1, 1}, std::vector{1.F, 2.F, -3.F, 4.F});
        const auto model = std::make_shared<Model>(graphOf(
            {1, 2, 4, 4},
            {{"Conv", {"x", "v"}, {"a"}}, {"Conv", {"a", "w"}, {"b"}}, {"Erf", {"b"}, {"y"}}},
            {{"v", weight}, {"w", weight}}));
        const Workspace workspace = Workspace(model, backendFor("cpu")).withData({"random"});
        const Outline outline = outlineOf(*model);
        const GraphFormats formats = formatsOf(*model, outline, workspace.plan(Recipe()));
        QStringList found;
        for (const auto& [codes, quantizes, dequantizes] : formats.edges)
            found << (quantizes ? "Q " : "") + QString::fromStdString(codes)
                    + (dequantizes ? " DQ" : "");
        // ONNX Runtime fuses a Conv into QLinearConv only with a quantizer after it.
        QCOMPARE(found.first(2), (QStringList{"Q uint8", "uint8"}));
        QCOMPARE(found.last(), "");
        QCOMPARE(formats.integerNodes.at(outline.itemOfLayer[0]), 1U);

        const Plan stored = workspace.plan(Recipe{.activations = Scheme()});
        QCOMPARE(formatsOf(*model, outline, stored).integerNodes.front(), 0U);
    }

    void manyLayersGetOneRule()
    {
        const Model model(blocksGraph(24));
        const std::vector<Layer>& layers = model.layers();
        const std::vector<std::size_t> queries = LayerPatterns(layers).match("*q_proj*");
        const Recipe off = setQuantized({}, layers, queries, false, true);
        QCOMPARE(off.rules.size(), 1U);
        QCOMPARE(off.rules.front().match, "*/attn/q_proj/MatMul");
        QCOMPARE(setQuantized(off, layers, queries, true, true), Recipe());

        const Recipe oneBack = setQuantized(off, layers, {2}, true, true);
        QCOMPARE(
            std::ranges::count_if(schemesByLayer(oneBack, layers, true), &LayerSchemes::isFloat),
            23);

        // No pattern fits these three, and none may take in a fourth.
        const Recipe few = setQuantized({}, layers, {0, 2, 7}, false, true);
        QCOMPARE(std::ranges::count_if(schemesByLayer(few, layers, true), &LayerSchemes::isFloat),
                 3);
    }
};

QTEST_GUILESS_MAIN(TestOutline)
#include "tst_outline.moc"
