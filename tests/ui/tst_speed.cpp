// Speed and forms in the window. No time is asserted; what the kernels are is checked in
// tests/interop/measure/test_speed.py.
#include "tests/ui/window_driver.h"
#include "ui/pages/rules_model.h"

using namespace quantscope;
using namespace quantscope::test;

namespace {

QString detailsOf(const WindowDriver& user)
{
    return user.find<QTextBrowser>("details")->toPlainText();
}

} // namespace

class TestSpeed : public QObject {
    Q_OBJECT
private slots:
    void init() { becomeNewUser(); }

    void speedIsKnownBeforeExportingAndWithoutData()
    {
        WindowDriver user;
        user.window.open(sample("model.onnx"), {});
        user.settle();
        VERIFY_CONTAINS(user.text("speed"), "on made-up inputs");
        VERIFY_CONTAINS(user.find<QLabel>("speed")->toolTip(), "[1, 1, 28, 28]");
        VERIFY_CONTAINS(detailsOf(user), "with DequantizeLinear");
        user.trigger("export");
        const QString forecast = user.find<QTextBrowser>("exportReport")->toPlainText();
        VERIFY_CONTAINS(forecast, "100% of the");
        VERIFY_CONTAINS(forecast, "times float's speed");
        user.find<ExportDialog>()->close();

        user.choose("form", "Storage");
        VERIFY_CONTAINS(detailsOf(user), "Kernel");
        QVERIFY(!detailsOf(user).contains("with DequantizeLinear"));
        VERIFY_CONTAINS(detailsOf(user), "no memory");

        user.choose("target", "TensorRT");
        QVERIFY(user.find<QLabel>("speed")->isHidden());
        QVERIFY(!detailsOf(user).contains("Kernel"));
    }

    void aRuleGivesALayerItsOwnForm()
    {
        WindowDriver user;
        user.window.open(sample("model.onnx"), {sample("calibration.npz"), 8});
        user.settle();
        VERIFY_CONTAINS(detailsOf(user), "QLinearConv");
        user.document().setRecipe({.rules = {{user.document().layers()[0].id, {}, Scheme()}}}, {});
        QAbstractItemModel* rules = user.find<QTreeView>("rules")->model();
        QVERIFY(!rules->setData(rules->index(1, RulesModel::LayerForm), "stored"));
        VERIFY_CONTAINS(user.text("ruleProblem"), "storage");
        QVERIFY(rules->setData(rules->index(1, RulesModel::LayerForm), "storage"));
        user.settle();
        QCOMPARE(user.document().appliedTo(0).form, Form::Storage);
        QVERIFY(!detailsOf(user).contains("QLinearConv"));
        user.click(1);
        VERIFY_CONTAINS(detailsOf(user), "QLinearConv");
    }
};

QTEST_MAIN(TestSpeed)
#include "tst_speed.moc"
