// Every gradient rule of the operator table, against finite differences of the runtime's own
// kernel.
#include "engine/model/gradients/tape.h"
#include "engine/sensitivity/operator_runner.h"
#include "tests/support/helpers.h"

#include <numeric>
#include <set>

using namespace quantscope;
using namespace quantscope::test;

namespace {

using Int = std::int64_t;

struct Given {
    Tensor value;
    bool isVaried = false;
};

struct Case {
    std::string op;
    std::vector<Given> inputs;
    std::vector<Attribute> attributes;
    std::size_t outputs = 1;
    Int opset = 21;
    std::string domain;
};

/// Away from 0, where many operators have a kink.
Tensor drawn(const Shape& shape)
{
    static unsigned seed = 0;
    std::vector<float> values = gaussian(elementCount(shape), ++seed);
    for (float& value : values)
        value += std::copysign(0.05F, value);
    return Tensor::from(shape, values);
}

Given varied(const Shape& shape)
{
    return {drawn(shape), true};
}

Given fixed(const Shape& shape)
{
    return {drawn(shape)};
}

Given positive(const Shape& shape, bool isVaried = true)
{
    const Tensor values = drawn(shape);
    return {
        combined(values, values, [](float value, float) { return 0.5F + (std::abs(value) / 4); }),
        isVaried};
}

Given ints(const Shape& values, const Shape& shape = {})
{
    return {shape.empty() ? listTensor(values) : Tensor::from(shape, values)};
}

Given reals(const std::vector<float>& values)
{
    return {Tensor::from({std::ssize(values)}, values)};
}

Given flags(const Shape& shape)
{
    std::vector<std::byte> bytes(elementCount(shape));
    for (std::size_t i = 0; i < bytes.size(); i += 2)
        bytes[i] = std::byte{1};
    return {Tensor::fromBytes(DType::Bool, shape, bytes)};
}

void addElementWise(std::vector<Case>& cases)
{
    for (const char* op : {"Relu",
                           "Sigmoid",
                           "LeakyRelu",
                           "Identity",
                           "Exp",
                           "Sin",
                           "Cos",
                           "Tanh",
                           "Neg",
                           "Abs",
                           "Erf",
                           "HardSigmoid",
                           "HardSwish",
                           "Elu",
                           "Selu",
                           "Celu",
                           "Softplus",
                           "Softsign",
                           "Mish",
                           "Atan",
                           "Sinh",
                           "Cosh",
                           "Gelu",
                           "Dropout",
                           "Flatten",
                           "Transpose",
                           "Softmax",
                           "LogSoftmax",
                           "LpNormalization",
                           "GlobalAveragePool",
                           "GlobalMaxPool",
                           "Trilu"})
        cases.push_back({op, {varied({2, 3, 4})}});
    for (const char* op : {"Log", "Sqrt", "Reciprocal", "Tan"})
        cases.push_back({op, {positive({2, 3})}});
    for (const char* op : {"Add", "Sub", "Mul", "Sum", "Mean", "Max", "Min"})
        cases.push_back({op, {varied({2, 1, 4}), varied({3, 1})}});
    for (const char* op : {"Gelu", "FastGelu", "QuickGelu"})
        cases.push_back({op, {varied({2, 4})}, {}, 1, 21, microsoftDomain});
    cases.insert(
        cases.end(),
        {{"Swish", {varied({2, 4})}, {}, 1, 24},
         {"BiasGelu", {varied({2, 4}), fixed({4})}, {}, 1, 21, microsoftDomain},
         {"Div", {varied({2, 3}), positive({3})}},
         {"Pow", {positive({2, 3}), positive({3})}},
         {"Pow", {varied({2, 3}), ints({2})}},
         {"Clip", {varied({4, 4}), {filled({}, -0.5F)}, {filled({}, 0.7F)}}},
         {"PRelu", {varied({2, 3}), fixed({3})}},
         {"BatchNormalization",
          {varied({2, 3, 2}), fixed({3}), fixed({3}), fixed({3}), positive({3}, false)}},
         {"Cast", {varied({3})}, {{"to", Int{1}}}},
         {"CastLike", {varied({3}), fixed({1})}},
         {"CumSum", {varied({2, 5}), {Tensor::from<Int>({}, {1})}}, {{"exclusive", Int{1}}}}});
}

void addMovements(std::vector<Case>& cases)
{
    const auto text = [](const char* name, const char* value) {
        return Attribute{name, std::string(value)};
    };
    cases.insert(
        cases.end(),
        {{"Reshape", {varied({2, 6}), ints({3, -1})}},
         {"Squeeze", {varied({2, 1, 3}), ints({1})}},
         {"Unsqueeze", {varied({2, 3}), ints({0})}},
         {"Transpose", {varied({2, 3, 4})}, {{"perm", Shape{1, 2, 0}}}},
         {"Concat", {varied({2, 1}), fixed({2, 0}), varied({2, 3})}, {{"axis", Int{-1}}}},
         {"Split", {varied({2, 5}), ints({2, 3})}, {{"axis", Int{1}}}, 2},
         {"Expand", {varied({3, 1}), ints({2, 1, 4})}},
         {"Slice", {varied({5, 4}), ints({4}), ints({0}), ints({0}), ints({-2})}},
         {"Gather", {varied({4, 3}), ints({1, -1, 1})}},
         {"GatherElements", {varied({2, 3}), ints({0, 0, 2, 1}, {2, 2})}, {{"axis", Int{1}}}},
         {"GatherND", {varied({2, 3}), ints({0, 1, 1, 2}, {2, 2})}},
         {"ScatterElements", {varied({4}), ints({2, 0}), varied({2})}},
         {"ScatterND", {varied({4, 2}), ints({3}, {1, 1}), varied({1, 2})}},
         {"Pad", {varied({2, 3}), ints({1, 0, 0, 2}), {filled({}, 3)}}},
         {"Pad", {varied({2, 4}), ints({0, 2, 0, 1})}, {text("mode", "reflect")}},
         {"Pad", {varied({2, 3})}, {{"pads", Shape{1, 0, 0, 1}}, {"value", 2.0F}}, 1, 10},
         {"Tile", {varied({2, 3}), ints({2, 1})}},
         {"Where", {flags({2, 3}), varied({3}), varied({2, 1})}},
         {"Compress", {varied({3, 2}), flags({3})}, {{"axis", Int{0}}}},
         {"DepthToSpace", {varied({1, 8, 2, 2})}, {{"blocksize", Int{2}}}},
         {"SpaceToDepth", {varied({1, 2, 4, 2})}, {{"blocksize", Int{2}}}},
         {"ReverseSequence", {varied({3, 2}), ints({2, 3})}},
         {"GridSample", {varied({2, 2, 3, 4}), varied({2, 3, 2, 2})}},
         {"GridSample", {varied({1, 2, 4, 3}), varied({1, 3, 3, 2})}, {{"align_corners", Int{1}}}},
         {"TopK", {varied({2, 5}), ints({2})}, {}, 2},
         {"MaxPool",
          {varied({2, 2, 5, 4})},
          {{"kernel_shape", Shape{3, 2}}, {"strides", Shape{2, 1}}, {"pads", Shape{1, 0, 1, 1}}}},
         {"AveragePool",
          {varied({1, 2, 6, 5})},
          {{"kernel_shape", Shape{3, 2}},
           {"strides", Shape{2, 2}},
           {"pads", Shape{1, 0, 1, 0}},
           {"ceil_mode", Int{1}}}},
         {"Resize", {varied({1, 2, 3, 4}), {}, reals({1, 1, 2, 1.5F})}},
         {"Resize", {varied({1, 2, 3, 4}), {}, reals({1, 1, 2, 0.6F})}, {text("mode", "linear")}},
         {"Resize",
          {varied({1, 1, 5, 4}), {}, {}, ints({1, 1, 3, 7})},
          {text("mode", "cubic"), text("coordinate_transformation_mode", "align_corners")}},
         {"Upsample",
          {varied({1, 1, 2, 3}), reals({1, 1, 2, 2})},
          {text("mode", "linear")},
          1,
          9}});
}

void addReductions(std::vector<Case>& cases)
{
    for (const char* op : {"Sum", "Mean", "Max", "Min", "L1", "L2", "SumSquare", "LogSumExp"}) {
        cases.push_back(
            {concat("Reduce", op), {varied({2, 3, 4}), ints({-1, 0})}, {{"keepdims", Int{0}}}});
        cases.push_back({concat("Reduce", op), {varied({2, 3, 4})}, {{"axes", Shape{1}}}, 1, 11});
    }
    const Given rows = varied({2, 3, 4});
    cases.insert(cases.end(),
                 {{"Softmax", {rows}, {}, 1, 11},
                  {"LayerNormalization", {rows, fixed({3, 4}), fixed({3, 4})}, {{"axis", Int{1}}}},
                  {"SimplifiedLayerNormalization", {rows, fixed({4})}},
                  {"RMSNormalization", {rows, fixed({4})}, {}, 1, 23},
                  {"InstanceNormalization", {rows, fixed({3}), fixed({3})}},
                  {"GroupNormalization",
                   {varied({2, 4, 3}), fixed({4}), fixed({4})},
                   {{"num_groups", Int{2}}}},
                  {"SkipLayerNormalization",
                   {rows, varied({2, 3, 4}), fixed({4}), fixed({4}), fixed({4})},
                   {},
                   1,
                   21,
                   microsoftDomain},
                  {"SkipSimplifiedLayerNormalization",
                   {rows, varied({2, 3, 4}), fixed({4})},
                   {},
                   1,
                   21,
                   microsoftDomain}});
}

void addProducts(std::vector<Case>& cases)
{
    for (const auto& [left, right] : std::vector<std::pair<Shape, Shape>>{
             {{2, 3, 4}, {4, 5}}, {{2, 1, 3, 4}, {5, 4, 2}}, {{4}, {2, 4, 3}}, {{3, 4}, {4}}})
        cases.push_back({"MatMul", {varied(left), varied(right)}});
    for (const Int turns : {0, 1, 2, 3})
        cases.push_back(
            {"Gemm",
             {varied({3, 3}), varied({3, 3}), varied({3})},
             {{"transA", turns % 2}, {"transB", turns / 2}, {"alpha", 0.5F}, {"beta", 2.0F}}});
    const std::vector<Attribute> window{{"group", Int{2}},
                                        {"strides", Shape{2, 3}},
                                        {"dilations", Shape{2, 1}},
                                        {"pads", Shape{1, 0, 2, 1}}};
    cases.insert(
        cases.end(),
        {{"FusedMatMul",
          {varied({2, 3, 4}), varied({2, 5, 4})},
          {{"transB", Int{1}}, {"alpha", 0.5F}},
          1,
          21,
          microsoftDomain},
         {"Einsum",
          {varied({2, 3, 4}), varied({2, 5, 4})},
          {{"equation", std::string("bik, bjk -> bij")}}},
         {"Conv", {varied({2, 4, 7, 9}), varied({6, 2, 3, 2}), varied({6})}, window},
         {"Conv", {varied({1, 3, 4, 4}), varied({5, 3, 1, 1})}},
         {"Conv",
          {varied({1, 3, 8}), varied({3, 1, 3})},
          {{"group", Int{3}}, {"strides", Shape{2}}, {"auto_pad", std::string("SAME_LOWER")}}},
         {"ConvTranspose", {varied({2, 4, 3, 3}), varied({4, 3, 3, 2}), varied({6})}, window},
         {"ConvTranspose",
          {varied({1, 2, 4}), varied({2, 3, 3})},
          {{"strides", Shape{2}}, {"pads", Shape{1, 1}}, {"output_padding", Shape{1}}}}});
}

void addSequences(std::vector<Case>& cases)
{
    const std::vector<Attribute> both{{"hidden_size", Int{2}},
                                      {"direction", std::string("bidirectional")}};
    const auto recurrent = [](Int directions, Int gates) {
        return std::vector<Given>{varied({3, 2, 4}),
                                  varied({directions, 2 * gates, 4}),
                                  varied({directions, 2 * gates, 2}),
                                  fixed({directions, 4 * gates}),
                                  {},
                                  varied({directions, 2, 2})};
    };
    std::vector<Given> withMemory = recurrent(2, 4);
    withMemory.push_back(varied({2, 2, 2}));
    const auto length = [](const Shape& shape, const std::vector<std::int32_t>& values) {
        return Given{Tensor::from(shape, values)};
    };
    cases.insert(
        cases.end(),
        {{"LSTM", withMemory, both, 3},
         {"Attention",
          {varied({1, 4, 3, 4}), varied({1, 2, 3, 4}), varied({1, 2, 3, 4}), flags({3, 3})},
          {},
          1,
          23},
         {"Attention",
          {varied({2, 3, 8}), varied({2, 3, 8}), varied({2, 3, 8})},
          {{"q_num_heads", Int{2}}, {"kv_num_heads", Int{2}}, {"is_causal", Int{1}}},
          1,
          23},
         {"RNN", recurrent(2, 1), both, 2},
         {"GRU", recurrent(2, 3), both, 2},
         {"GRU",
          recurrent(1, 3),
          {{"hidden_size", Int{2}},
           {"linear_before_reset", Int{1}},
           {"direction", std::string("reverse")}},
          2},
         {"MultiHeadAttention",
          {varied({2, 3, 8}), varied({2, 3, 8}), varied({2, 3, 8}), fixed({24}),
           length({2, 3}, {1, 1, 0, 1, 1, 1})},
          {{"num_heads", Int{2}}},
          1,
          21,
          microsoftDomain},
         {"MultiHeadAttention",
          {varied({1, 2, 8}),
           varied({1, 2, 8}),
           varied({1, 2, 8}),
           {},
           {},
           {},
           varied({1, 2, 3, 4}),
           varied({1, 2, 3, 4})},
          {{"num_heads", Int{2}}, {"unidirectional", Int{1}}},
          3,
          21,
          microsoftDomain},
         {"GroupQueryAttention",
          {varied({1, 3, 64}), varied({1, 3, 32}), varied({1, 3, 32}), fixed({1, 2, 0, 16}),
           fixed({1, 2, 0, 16}), length({1}, {2}), length({}, {3}), fixed({8, 8}), fixed({8, 8})},
          {{"num_heads", Int{4}}, {"kv_num_heads", Int{2}}, {"do_rotary", Int{1}}},
          3,
          21,
          microsoftDomain},
         {"RotaryEmbedding",
          {varied({1, 2, 3, 4}), ints({0, 2, 1}, {1, 3}), fixed({4, 2}), fixed({4, 2})},
          {},
          1,
          21,
          microsoftDomain},
         {"RotaryEmbedding",
          {varied({1, 2, 3, 4}), fixed({4, 2}), fixed({4, 2}), ints({0, 2, 1}, {1, 3})},
          {},
          1,
          23}});
}

const std::vector<Case>& allCases()
{
    static const std::vector<Case> all = [] {
        std::vector<Case> cases;
        for (const auto add :
             {addElementWise, addMovements, addReductions, addProducts, addSequences})
            add(cases);
        return cases;
    }();
    return all;
}

double dotOf(const Tensor& a, const Tensor& b)
{
    const std::span<const float> left = a.values<float>();
    return std::inner_product(left.begin(), left.end(), b.values<float>().begin(), 0.0);
}

/// The slope of a random sum of the outputs along a random direction of one input: by the rule, and
/// by differences.
std::pair<double, double> slopesOf(const Calculator& runner, const Case& tried, std::size_t input)
{
    constexpr float step = 2e-3F;
    Node node = looseNode(tried.op, tried.inputs.size(), tried.outputs, tried.attributes);
    node.domain = tried.domain;
    Tape tape(runner);
    std::vector<Tape::Id> ids;
    ids.reserve(tried.inputs.size());
    std::vector<Tensor> inputs;
    for (const Given& operand : tried.inputs)
        ids.push_back(tape.add(inputs.emplace_back(operand.value)));
    tape.watch(ids[input]);
    Tape::Seeds seeds;
    for (const Tape::Id output : tape.apply(node, tried.opset, ids)) {
        if (tape.isWatched(output))
            seeds.emplace_back(output, drawn(tape[output].shape()));
    }
    const Tensor direction = drawn(inputs[input].shape());
    const auto sumAt = [&](float distance) {
        inputs[input] = combined(tried.inputs[input].value, direction,
                                 [distance](float x, float d) { return x + (distance * d); });
        const std::vector<Tensor> outputs = runner.run(node, tried.opset, inputs);
        double sum = 0;
        for (std::size_t i = 0; i < seeds.size(); ++i)
            sum += dotOf(outputs[i], seeds[i].second);
        return sum;
    };
    const Tensor gradient = tape.backward({seeds}).front().at(ids[input]);
    if (gradient.shape() != direction.shape())
        throw failure("The gradient has the shape ", toString(gradient.shape()), '.');
    return {dotOf(gradient, direction), (sumAt(step) - sumAt(-step)) / (2 * step)};
}

} // namespace

class TestGradients : public QObject {
    Q_OBJECT
private slots:
    void everyRuleHasACase()
    {
        for (const OperatorInfo& row : operatorTable())
            QVERIFY2((row.gradient != nullptr)
                         == (std::ranges::count(allCases(), row.name, &Case::op) > 0),
                     std::string(row.name).c_str());
    }

    void aRuleAgreesWithFiniteDifferences_data()
    {
        QTest::addColumn<std::size_t>("place");
        for (std::size_t i = 0; i < allCases().size(); ++i)
            QTest::newRow(concat(allCases()[i].op, ' ', i).c_str()) << i;
    }

    void aRuleAgreesWithFiniteDifferences()
    {
        QFETCH(const std::size_t, place);
        const Case& tried = allCases()[place];
        const OperatorRunner runner(*m_runtime, m_file, {});
        for (std::size_t input = 0; input < tried.inputs.size(); ++input) {
            if (!tried.inputs[input].isVaried)
                continue;
            std::pair<double, double> slopes;
            QCOMPARE(errorOf([&] { return slopes = slopesOf(runner, tried, input); }), QString());
            VERIFY_NEAR(slopes.first, slopes.second, 0.005 + (0.01 * std::abs(slopes.second)));
        }
    }

    void aVariantThatIsNotSpelledOutIsRefused()
    {
        const Case clipped{"RNN",
                           {varied({3, 1, 4}), fixed({1, 2, 4}), fixed({1, 2, 2})},
                           {{"hidden_size", Int{2}}, {"clip", 0.1F}}};
        VERIFY_CONTAINS(
            errorOf([&] { return slopesOf(OperatorRunner(*m_runtime, m_file, {}), clipped, 0); }),
            "this variant");
    }

    void valuesThatACutHasFreedAreComputedAgain()
    {
        // The slope of exp(exp(x)) at 0 is e.
        const OperatorRunner runner(*m_runtime, m_file, {});
        Tape tape(runner);
        const Tape::Id x = tape.add(filled({1}, 0));
        tape.watch(x);
        const Tape::Id inner = tape.op("Exp", {x});
        const Tape::Id outer = tape.op("Exp", {inner});
        tape.cut({outer});
        QVERIFY(!isGiven(tape[inner]));
        const Tape::Id y = tape.op("Identity", {outer});
        const Tensor slope = tape.backward({{{y, filled({1}, 1)}}}).front().at(x);
        VERIFY_NEAR(slope.values<float>().front(), std::exp(1.0), 1e-6);
    }

private:
    SharedRuntime m_runtime = openRuntime();
    GraphFile m_file{.irVersion = 10};
};

QTEST_APPLESS_MAIN(TestGradients)
#include "tst_gradients.moc"
