// Functions that the programs here have no more use for, and that others' programs may call.
#include "engine/backends/cpu/cpu_backend.h"
#include "engine/compat/default_target.h"
#include "engine/compat/planning.h"
#include "engine/compat/qdq_export.h"
#include "engine/workspace/workspace.h"
#include "tests/support/graphs.h"
#include "tests/support/helpers.h"

using namespace quantscope;
using namespace quantscope::test;

class TestEarlierNames : public QObject {
    Q_OBJECT
private slots:
    void theDefaultTargetNeedsNoDestination()
    {
        const auto backend = makeCpuBackend();
        const auto model = std::make_shared<Model>(graphOf(
            {1, 8}, {{"MatMul", {"x", "w"}, {"y"}}}, {{"w", Tensor::from({8, 8}, gaussian(64))}}));
        const Plan plan =
            makePlan(*model, {defaultSchemes({}, false)}, TargetCpu::Any, nullptr, *backend);
        QCOMPARE(buildQdqModel(*model, plan, *backend).graph.nodes.front().op, "DequantizeLinear");
        QCOMPARE(Workspace(model, backend).withData({"random", 5}).evaluationSamples(), 5U);

        QVERIFY(!whyNotExportable(usualActivations()));
        QVERIFY(whyNotExportable(parseScheme("int8:block32", Role::Activation)));
        requireKnownTarget(targetName);
        requireKnownForm(formName);
        QVERIFY_THROWS_EXCEPTION(Error, requireKnownTarget("tflite"));
        QVERIFY_THROWS_EXCEPTION(Error, requireKnownForm("gguf"));
    }
};

QTEST_APPLESS_MAIN(TestEarlierNames)
#include "tst_earlier_names.moc"
