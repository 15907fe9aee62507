#include "engine/model/onnx_writer.h"
#include "engine/runtime/runtime.h"
#include "engine/tensor/tensor_ops.h"
#include "tests/support/graphs.h"
#include "tests/support/helpers.h"

using namespace quantscope;
using namespace quantscope::test;

namespace {

GraphFile oneMatMul()
{
    return graphOf({1, 32}, {{"MatMul", {"x", "w"}, {"y"}}},
                   {{"w", Tensor::from({32, 32}, gaussian(1024))}});
}

void save(const GraphFile& file, const Path& path, std::uint64_t inlineLimit)
{
    StagedOutput output(path);
    writeOnnx(file, output, inlineLimit);
    output.commit();
}

} // namespace

class TestModel : public QObject {
    Q_OBJECT
private slots:
    void batchNormIsFoldedAsCalculatedByHand()
    {
        const auto pair = [](float a, float b) { return Tensor::from<float>({2}, {a, b}); };
        const Model model(graphOf({1, 1, 1},
                                  {{"Conv", {"x", "w"}, {"c"}},
                                   {"BatchNormalization",
                                    {"c", "gain", "shift", "mean", "variance"},
                                    {"y"},
                                    {{"epsilon", 1.0F}}}},
                                  {{"w", pair(2, 3).reshaped({2, 1, 1})},
                                   {"gain", pair(6, 1)},
                                   {"shift", pair(1, 0)},
                                   {"mean", pair(1, 8)},
                                   {"variance", pair(3, 15)}}));
        // The factors gain / sqrt(variance + 1) are 3 and 0.25.
        QCOMPARE(model.graph().nodes.size(), 1U);
        QCOMPARE(toVector<float>(model.layers().front().weights.front().values),
                 (std::vector{6.0F, 0.75F}));
        const std::vector<Tensor> outputs =
            openRuntime()
                ->load(model.file(), Execution::Exact)
                ->run({{"x", Tensor::from<float>({1, 1, 1}, {1})}}, {"y"});
        QCOMPARE(toVector<float>(outputs.front()), (std::vector{4.0F, -1.25F}));
    }

    void layersAreSortedAndNamed()
    {
        const Tensor weight = Tensor::from({2, 2}, gaussian(4));
        const Model model(graphOf({1, 2},
                                  {{"MatMul", {"a", "w"}, {"b"}, {}, "twice"},
                                   {"MatMul", {"x", "w"}, {"a"}, {}, "twice"},
                                   {"Constant", {}, {"k"}, {{"value", weight}}},
                                   {"MatMul", {"b", "k"}, {"c"}},
                                   {"MatMul", {"c", "w"}, {"y"}, {}, "head"}},
                                  {{"w", weight}}));
        QStringList ids;
        for (const Layer& layer : model.layers())
            ids << QString::fromStdString(layer.id + ':' + layer.weights.front().name);
        QCOMPARE(ids, (QStringList{"a:w", "b:w", "c:k", "head:w"}));
    }

    void externalDataIsWrittenAndReadBack()
    {
        const Scratch folder;
        save(oneMatMul(), folder / "m.onnx", 0);
        QCOMPARE(folder.entries(), (QStringList{"m.onnx", "m.onnx.data"}));
        const auto model = Model::load(folder / "m.onnx");
        QCOMPARE(toVector<float>(model->layers().front().weights.front().values), gaussian(1024));
        QCOMPARE(model->paths().size(), 2U);

        std::vector<float> firstRow(32);
        firstRow[0] = 1;
        const std::vector<Tensor> outputs =
            openRuntime()
                ->loadFile(folder / "m.onnx", Execution::Exact)
                ->run({{"x", Tensor::from({1, 32}, firstRow)}}, {"y"});
        QCOMPARE(toVector<float>(outputs.front()), gaussian(32));
    }

    void theForecastSizeIsTheWrittenSize()
    {
        const Scratch folder;
        save(oneMatMul(), folder / "m.onnx", maxInlineBytes);
        QCOMPARE(encodedSize(oneMatMul()), std::filesystem::file_size(folder / "m.onnx"));
    }

    void aFileCutAnywhereIsRefused()
    {
        const Scratch folder;
        save(oneMatMul(), folder / "m.onnx", maxInlineBytes);
        const std::string whole = contentOf(folder / "m.onnx").toStdString();
        for (std::size_t length = 1; length < whole.size(); length += length < 60 ? 1 : 211) {
            writeWholeFile(folder / "cut.onnx", whole.substr(0, length));
            VERIFY_CONTAINS(errorOf([&] { return Model::load(folder / "cut.onnx"); }), "cut short");
        }
    }

    void aGraphThatCannotRunIsRefused()
    {
        VERIFY_CONTAINS(errorOf([] {
                            return Model(graphOf(
                                {1}, {{"Add", {"x", "y"}, {"a"}}, {"Relu", {"a"}, {"y"}}}, {}));
                        }),
                        "cycle");
        VERIFY_CONTAINS(
            errorOf([] { return Model(graphOf({1}, {{"Add", {"x", "ghost"}, {"y"}}}, {})); }),
            "'ghost'");
        GraphFile old = oneMatMul();
        old.opsets[""] = 6;
        VERIFY_CONTAINS(errorOf([&] { return Model(old); }), "opset 6");
    }
};

QTEST_APPLESS_MAIN(TestModel)
#include "tst_model.moc"
