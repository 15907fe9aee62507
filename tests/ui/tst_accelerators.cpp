// Float16, the NPU's target and plugin providers, in the window.
#include "engine/data/array_writer.h"
#include "tests/ui/window_driver.h"
#include "ui/document/preferences.h"
#include "viewers/graph/graph_view.h"
#include "viewers/kit/theme.h"

#include <QMenu>
#include <QPlainTextEdit>

using namespace quantscope;
using namespace quantscope::test;

namespace {

/// The layer 'wide' multiplies values of about 1 by 20,000, and 'tame' reads its result.
void openWideLayer(WindowDriver& user, const Scratch& folder)
{
    const auto diagonal = [](float value) {
        return Tensor::from({2, 2}, std::vector{value, 0.0F, 0.0F, value});
    };
    const GraphFile file =
        graphOf({1, 2},
                {{"MatMul", {"x", "w1"}, {"a"}, {}, "first"},
                 {"Softsign", {"a"}, {"b"}, {}, "soft"},
                 {"MatMul", {"b", "w2"}, {"c"}, {}, "wide"},
                 {"MatMul", {"c", "w3"}, {"d"}, {}, "tame"},
                 {"MatMul", {"d", "w1"}, {"y"}, {}, "last"}},
                {{"w1", diagonal(9)}, {"w2", diagonal(2e4F)}, {"w3", diagonal(1e-3F)}});
    StagedOutput data(folder / "x.npz");
    writeNpz({{"x", Tensor::from({24, 2}, gaussian(48))}}, data);
    data.commit();
    user.drop({saveModel(folder / "wide.onnx", file), folder / "x.npz"});
}

void pickNode(WindowDriver& user, const std::string& id)
{
    auto* view = user.find<GraphView>();
    const std::vector<OutlineItem>& items = view->scene().graph->outline->items;
    emit view->itemPicked(std::ranges::find(items, id, &OutlineItem::id) - items.begin(), false);
    user.settle();
}

} // namespace

class TestAccelerators : public QObject {
    Q_OBJECT
private slots:
    void initTestCase() { applyTheme(Theme::Light); }
    void init() { becomeNewUser(); }

    void theGraphSaysWhichNodesStayInFloat32AndKeepsAnother()
    {
        const Scratch folder;
        WindowDriver user;
        openWideLayer(user, folder);
        user.document().setRecipe({Scheme(), Scheme()}, "Reset");
        user.trigger("showRules");
        user.choose("floatType", "float16");
        user.trigger("showGraph");
        QCOMPARE(user.text("graphStatus"), "Dashed: 2 nodes kept in float32");
        pickNode(user, "wide");
        VERIFY_CONTAINS(user.text("graphItem"), "stays in float32: its result reaches 1.");

        pickNode(user, "first");
        emit user.find<QMenu>("graphMenu")->aboutToShow();
        user.trigger("keepInFloat32");
        QCOMPARE(user.document().recipe().typeRules, (std::vector<TypeRule>{{"first"}}));
        VERIFY_CONTAINS(user.text("graphItem"), "a rule keeps it");
        VERIFY_CONTAINS(user.exportTo(folder / "half.onnx"), "1 node in float16, and 4 in float32");
    }

    void aHistogramShowsWhereFloat16EndsOnlyIfItIsNear()
    {
        const Scratch folder;
        WindowDriver user;
        openWideLayer(user, folder);
        QVERIFY(user.plot(Topic::Activations).plot().rules.empty());
        user.click(2);
        const std::vector<PlotRule>& rules = user.plot(Topic::Activations).plot().rules;
        QCOMPARE(rules.size(), 2U);
        QCOMPARE(std::pair(rules[0].position, rules[1].position), std::pair(-65504.0, 65504.0));
    }

    void theNpuGets16BitsAndNamesWhatFallsBack()
    {
        const Scratch folder;
        WindowDriver user;
        openWideLayer(user, folder);
        user.choose("target", "Qualcomm's NPU");
        QCOMPARE(user.quantizer(0, "result", Column::Applied).data(), "uint16");
        QVERIFY(!user.cell(0, Column::Harm).isEmpty());
        VERIFY_CONTAINS(user.exportTo(folder / "npu.onnx"), "no Softsign on integers");
    }

    void theRecipeFixesShapes()
    {
        WindowDriver user;
        user.drop({sample("model.onnx")});
        user.trigger("showRules");
        auto* shapes = user.find<QLineEdit>("shapes");
        shapes->setText("image=2x3x28x28");
        QTest::keyClick(shapes, Qt::Key_Return);
        VERIFY_CONTAINS(user.takeMessages().join(' '), "cannot have the shape 2x3x28x28");
        shapes->setText("image = 2x1x28x28");
        QTest::keyClick(shapes, Qt::Key_Return);
        const Scratch folder;
        user.exportTo(folder / "fixed.onnx");
        QCOMPARE(Model::load(folder / "fixed.onnx")->graph().inputs.at(0).shape,
                 (Shape{2, 1, 28, 28}));
    }

    void aPluginIsKeptOnlyOnceItIsChecked()
    {
        WindowDriver user;
        user.trigger("chooseRuntime");
        user.choose("provider", "A plugin");
        const auto answerFor = [&user](const QString& library) {
            user.find<QLineEdit>("pluginPath")->setText(library);
            user.press("useRuntime");
            std::ignore = QTest::qWaitFor(
                [&user] { return user.text("runtimeResult") != "Checking…"; }, user.patienceMs);
            return user.text("runtimeResult");
        };
        VERIFY_CONTAINS(answerFor(fromPath(sample("model.onnx"))), "is not a plugin");
        QCOMPARE(preferredRuntime().provider, Provider::Cpu);
        if (!qEnvironmentVariableIsSet("QUANTSCOPE_QNN"))
            QSKIP("QUANTSCOPE_QNN names no provider's library");
        user.find<QPlainTextEdit>("pluginOptions")->setPlainText("soc_model=60\nhtp_arch=73");
        VERIFY_CONTAINS(answerFor(qEnvironmentVariable("QUANTSCOPE_QNN")),
                        "with QNNExecutionProvider");
        QCOMPARE(preferredRuntime().plugin.options.at("htp_arch"), "73");
    }
};

QTEST_MAIN(TestAccelerators)
#include "tst_accelerators.moc"
