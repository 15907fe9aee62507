// Each pass of each target, on the smallest graph that calls for it. That the workarounds really
// keep ONNX Runtime off its faults is checked in tests/interop/targets/test_runtime_faults.py.
#include "engine/model/operators.h"
#include "engine/plan/target_profile.h"
#include "tests/support/plans.h"

using namespace quantscope;
using namespace quantscope::test;

namespace {

/// a = Conv(x), then `between`, whose last result feeds the Conv b.
Workspace twoConvs(const std::vector<Node>& between)
{
    std::vector<Node> nodes{nodeOf("Conv", {"x", "w1"}, "a")};
    nodes.insert(nodes.end(), between.begin(), between.end());
    nodes.push_back(nodeOf("Conv", {nodes.back().output(), "w2"}, "b"));
    return workspaceOf(graphOf({1, 4, 6, 6}, nodes,
                               {weightOf("w1", {4, 4, 1, 1}),
                                weightOf("w2", {4, 4, 1, 1}),
                                {"twice", Tensor::from<float>({4}, {1, 1, 2, 2})}}));
}

Workspace denseWithBias(std::int64_t inputs = 64)
{
    return workspaceOf(graphOf({2, inputs},
                               {nodeOf("MatMul", {"x", "w"}, "m"), nodeOf("Add", {"m", "c"}, "y")},
                               {weightOf("w", {inputs, 8}), weightOf("c", {8})}));
}

const Destination tensorRt{.target = Target::TensorRt};

} // namespace

class TestPasses : public QObject {
    Q_OBJECT
private slots:
    void theTablesNameEachThingOnce()
    {
        for (const OperatorInfo& row : operatorTable()) {
            QCOMPARE(std::ranges::count(operatorTable(), row.name, &OperatorInfo::name), 1);
            QCOMPARE(row.operands != nullptr, row.isLayer());
        }
        QVERIFY(!operatorOf(Node{.op = "Conv", .domain = "some.vendor"}).isLayer());
        for (const TargetProfile& profile : targetProfiles()) {
            for (const Capability& row : profile.capabilities)
                QCOMPARE(nameOf(row.target), profile.name);
        }
    }

    void aRegionSharesOneQuantizerThroughItsRelu()
    {
        const Plan plan = twoConvs({nodeOf("Relu", {"a"}, "r")}).plan({});
        QVERIFY(!edgeOf(plan, "r", 0).group);
        const QuantizerGroup& group = plan.groups.at(present(edgeOf(plan, "b", 0).group));
        QCOMPARE(group.value, "r");
        QVERIFY(group.isAtSource && group.absorbsProducer);
        QCOMPARE(plan.groups.size(), 2U); // That one, and the one on x.
        QCOMPARE(plan.nodes.at("a").kernel, "QLinearConv");
        QCOMPARE(plan.nodes.at("b").kernel, "Conv");
    }

    void aRegionEndsBeforeAnOperatorThatMagnifiesErrors()
    {
        const Plan plan = twoConvs({nodeOf("Exp", {"a"}, "e")}).plan({});
        QVERIFY(plan.coded.empty());
        QVERIFY(!plan.groups.at(present(edgeOf(plan, "b", 0).group)).isAtSource);
    }

    void readersOfOneValueShareAQuantizerOnlyIfTheirSchemesAgree()
    {
        const Workspace workspace = workspaceOf(
            graphOf({2, 8},
                    {nodeOf("MatMul", {"x", "w1"}, "a"), nodeOf("MatMul", {"x", "w2"}, "b"),
                     nodeOf("Sub", {"a", "b"}, "y")},
                    {weightOf("w1", {8, 8}), weightOf("w2", {8, 8})}));
        Recipe recipe;
        QCOMPARE(workspace.plan(recipe).groups.size(), 1U);
        recipe.rules.push_back({"b", {}, parseScheme("uint16", Role::Activation)});
        const Plan plan = workspace.plan(recipe);
        QVERIFY(edgeOf(plan, "a", 0).group != edgeOf(plan, "b", 0).group);
    }

    void onlyQLinearOperatorsQuantizeResultsInPlainOnnx()
    {
        const Workspace workspace = twoConvs({});
        QVERIFY(workspace.plan(recipeOf("int8", "uint8", {Target::Onnx})).coded.empty());
        const Plan plan =
            workspace.plan(recipeOf("int8", "uint8", {Target::Onnx, Form::QOperator}));
        QVERIFY(plan.coded.contains("a") && plan.coded.contains("b"));
    }

    void saturationIsGuardedAsTheCpuSays()
    {
        const Workspace workspace = denseWithBias();
        const auto under = [&](const char* weights, TargetCpu cpu) {
            return workspace.plan(recipeOf(weights, "uint8", {.cpu = cpu})).layers[0].saturation;
        };
        QCOMPARE(under("int8", TargetCpu::Any), Saturation::Guarded);
        QCOMPARE(under("int8", TargetCpu::Vnni), Saturation::Possible);
        QCOMPARE(under("int8:reduced", TargetCpu::Any), Saturation::None);
    }

    void unusualQuantizersAndFloatLayersAreFenced()
    {
        const Workspace workspace = denseWithBias();
        const Plan usual = workspace.plan({});
        QVERIFY(!usual.groups.at(0).isFenced && !edgeOf(usual, "m", 0).isFenced);
        const Plan wide = workspace.plan(recipeOf("int8", "uint16"));
        QVERIFY(wide.groups.at(0).isFenced && edgeOf(wide, "m", 0).isFenced);
        const Plan plain = workspace.plan(recipeOf("int8", "uint16", {Target::Onnx}));
        QVERIFY(!plain.groups.at(0).isFenced && !edgeOf(plain, "m", 0).isFenced);
    }

    void onlyAnInterpolatingResizeIsKeptOffCodes()
    {
        const auto isFenced = [](const std::string& mode) {
            const Workspace workspace =
                twoConvs({nodeOf("Resize", {"a", "", "twice"}, "r", {{"mode", mode}})});
            return edgeOf(workspace.plan({}), "r", 0).isFenced;
        };
        QVERIFY(isFenced("linear"));
        QVERIFY(!isFenced("nearest"));
    }

    void theAddAfterAnIntegerMatMulBecomesASum()
    {
        const Workspace workspace = denseWithBias();
        const Plan plan = workspace.plan({});
        QCOMPARE(plan.nodes.at("y").writtenAs, "Sum");
        QCOMPARE(exportOf(workspace, plan).file.graph.nodes.back().op, "Sum");
        QVERIFY(!workspace.plan(recipeOf("int8", "none")).nodes.contains("y"));
    }

    void dequantizedWeightsAreKeptOutOfMatMulNBits()
    {
        const Workspace workspace = denseWithBias(1024);
        const EdgePlan usual = edgeOf(workspace.plan(recipeOf("int4:block32", "none")), "m", 1);
        QVERIFY(usual.isUnfusable && !usual.isFenced);
        QVERIFY(edgeOf(workspace.plan(recipeOf("int4:block512", "none")), "m", 1).isFenced);
        QVERIFY(!edgeOf(workspace.plan({}), "m", 1).isUnfusable);
    }

    void tensorRtQuantizesAShortcutWhateverMadeIt()
    {
        const Workspace workspace =
            twoConvs({nodeOf("Tanh", {"x"}, "t"), nodeOf("Add", {"a", "t"}, "s")});
        const Plan plan = workspace.plan(recipeOf("int8", "int8", tensorRt));
        QCOMPARE(plan.groups.at(present(edgeOf(plan, "s", 1).group)).value, "t");
        QVERIFY(plan.nodes.at("s").edgeAt(0) == nullptr);
    }

    void tensorRtRefusesBlocksThatNoLayerTakes()
    {
        const Recipe recipe = recipeOf("int4:block64", "none", tensorRt);
        QCOMPARE(denseWithBias(64).plan(recipe).quantized.size(), 1U);
        VERIFY_CONTAINS(errorOf([&] { return denseWithBias(65).plan(recipe); }),
                        "65 is no multiple of 64");
    }

    void calibrationCoversWhatCouldCarryOnInCodes()
    {
        const Workspace workspace =
            twoConvs({nodeOf("Sigmoid", {"a"}, "s"), nodeOf("Mul", {"a", "s"}, "m"),
                      nodeOf("Tanh", {"m"}, "t"), nodeOf("Neg", {"t"}, "n")});
        for (const char* value : {"x", "a", "s", "m", "n", "b"})
            QVERIFY2(workspace.calibration()->find(value) != nullptr, value);
        QVERIFY(workspace.calibration()->find("t") == nullptr);
    }

    void theExpectedKernelsAreThoseThatRun()
    {
        for (const Workspace& workspace :
             {twoConvs({nodeOf("Relu", {"a"}, "r")}), denseWithBias()}) {
            const Plan plan = workspace.plan({});
            const std::vector<LayerKernel> found = findKernels(
                workspace.runtime(), workspace.model(), plan, exportOf(workspace, plan).file);
            QCOMPARE(found.size(), plan.layers.size());
            for (const LayerKernel& kernel : found) {
                const std::string& expected = plan.nodes.at(kernel.id).kernel;
                QCOMPARE(kernel.op, expected == "Conv" ? "float" : expected);
            }
        }
    }

    void everyWrittenNodeHasItsOrigin()
    {
        // Going from opset 9 to 13 replaces the Upsample by a Resize with a result of another name.
        GraphFile file = twoConvs({nodeOf("Relu", {"a"}, "r")}).model().file();
        file.opsets[""] = 9;
        file.graph.initializers.push_back({"twice", Tensor::from<float>({4}, {1, 1, 2, 2})});
        file.graph.nodes[1] =
            nodeOf("Upsample", {"a", "twice"}, "r", {{"mode", std::string("linear")}});
        const Workspace workspace = workspaceOf(file);
        const auto [written, origins] = exportOf(workspace, workspace.plan({}));
        QCOMPARE(origins.size(), written.graph.nodes.size());
        std::map<std::string, std::string> operators;
        for (const Node& node : written.graph.nodes)
            operators[origins.at(node.output())] += node.op.substr(0, 3) + ' ';
        const std::map<std::string, std::string> expected{
            {"a", "Deq Qua Deq Con Qua Deq "}, {"r", "Sum Res "}, {"b", "Deq Qua Deq Con "}};
        QCOMPARE(operators, expected);
    }
};

QTEST_APPLESS_MAIN(TestPasses)
#include "tst_passes.moc"
