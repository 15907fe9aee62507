// The table, the Overview, the cards and the export all show what the plan does.
#include "tests/support/plans.h"
#include "tests/ui/window_driver.h"
#include "ui/pages/overview_page.h"

using namespace quantscope;
using namespace quantscope::test;

namespace {

void openGraph(WindowDriver& user, const GraphFile& file, const Path& path,
               const DataSettings& data)
{
    StagedOutput output(path);
    writeOnnx(file, output);
    output.commit();
    user.window.open(path, data);
    user.settle();
}

LayerGlance glanceOf(const WindowDriver& user, std::size_t layer)
{
    return present(user.find<OverviewPage>()->model().layers.at(layer));
}

} // namespace

class TestOnePlan : public QObject {
    Q_OBJECT
private slots:
    void init() { becomeNewUser(); }

    void aLayerThatTheTargetDropsIsFloatEverywhere()
    {
        // TensorRT takes only whole blocks, and the second layer sums over 100 inputs.
        const Scratch folder;
        WindowDriver user;
        openGraph(user,
                  graphOf({1, 64},
                          {nodeOf("MatMul", {"x", "w1"}, "whole"),
                           nodeOf("MatMul", {"whole", "w2"}, "ragged")},
                          {weightOf("w1", {64, 100}), weightOf("w2", {100, 8})}),
                  folder / "model.onnx", {});
        const Recipe recipe = recipeOf("int4:block64", "none", {Target::TensorRt});
        user.document().setRecipe(recipe, "Set");
        user.document().setCard(0, {recipe.weights, {}});
        user.click(1);

        QCOMPARE(user.cell(0, Column::Applied), "int4:block64");
        QCOMPARE(user.cell(1, Column::Applied), "float");
        QCOMPARE(user.cell(1, Column::Quality), "–");
        VERIFY_CONTAINS(
            user.table()->model()->index(1, Column::Applied).data(Qt::ToolTipRole).toString(),
            "100 is no multiple of 64");
        VERIFY_CONTAINS(user.find<QTextBrowser>("details")->toPlainText(), "weights none");

        user.trigger("showOverview");
        QCOMPARE(glanceOf(user, 0).storedBytes, (64U * 100 / 2) + (100 * 4));
        QCOMPARE(glanceOf(user, 1).storedBytes, 100U * 8 * 4);
        QVERIFY(!glanceOf(user, 1).weight.sqnr && !glanceOf(user, 1).cards.at(0));

        VERIFY_CONTAINS(user.exportTo(folder / "out.onnx"), "1 of 2 layers");
        const GraphIndex written(readOnnx(folder / "out.onnx").content.graph);
        QVERIFY(written.constant("w1") == nullptr && written.constant("w2") != nullptr);
    }

    void aFloat16InputIsFloatEverywhere()
    {
        GraphFile file = graphOf({1, 8}, {nodeOf("MatMul", {"x", "w"}, "y")},
                                 {{"w", convert(weightOf("w", {8, 8}).tensor, DType::Float16)}});
        file.graph.inputs[0].dtype = file.graph.outputs[0].dtype = DType::Float16;
        const Scratch folder;
        WindowDriver user;
        openGraph(user, file, folder / "model.onnx", {"random", 4});
        QCOMPARE(user.quantizer(0, "input", Column::Applied).data(), "float");
        user.trigger("showOverview");
        QVERIFY(glanceOf(user, 0).weight.sqnr && !glanceOf(user, 0).input.sqnr);
        user.exportTo(folder / "out.onnx");
        QCOMPARE(std::ranges::count(readOnnx(folder / "out.onnx").content.graph.nodes,
                                    "QuantizeLinear", &Node::op),
                 0);
    }
};

QTEST_MAIN(TestOnePlan)
#include "tst_one_plan.moc"
