// Recurrent layers and fused attention, spelled in operators that have gradients.

#include "engine/model/gradients/rules.h"

#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <array>

namespace quantscope::gradient {
namespace {

using Id = Tape::Id;

constexpr float hiddenScore = -1e9F;

Ids equalParts(Tape& tape, Id value, std::int64_t axis, std::int64_t count)
{
    if (count == 1)
        return {value};
    return tape.apply(looseNode("Split", 1, count, {{"axis", axis}, {"num_outputs", count}}),
                      {value});
}

Id shaped(Tape& tape, Id value, const Shape& shape)
{
    return tape.op("Reshape", {value, tape.list(shape)});
}

Id joined(Tape& tape, const Ids& parts, std::int64_t axis)
{
    return tape.op("Concat", parts, {{"axis", axis}});
}

/// One direction of an LSTM, a GRU or an RNN, with the usual activations.
class Cell {
public:
    Cell(Tape& tape, const Node& node, const Ids& inputs, std::int64_t direction)
        : m_tape(tape)
        , m_node(node)
    {
        const Shape weights = tape[inputs[2]].shape();
        const Shape sequence = tape[inputs[0]].shape();
        const auto own = [&](std::size_t input, const Shape& shape) {
            if (inputs[input] == 0)
                return tape.add(filled(shape, 0));
            return shaped(tape, equalParts(tape, inputs[input], 0, weights[0])[direction], shape);
        };
        m_recurrent = own(2, {weights[1], weights[2]});
        const Ids biases = equalParts(tape, own(3, {2 * weights[1]}), 0, 2);
        m_bias = biases[1];
        hidden = own(5, {sequence[1], weights[2]});
        memory = own(6, {sequence[1], weights[2]});
        const Id rows = shaped(tape, inputs[0], {-1, sequence[2]});
        m_fed = equalParts(tape, linear(rows, own(1, {weights[1], sequence[2]}), biases[0]), 0,
                           sequence[0]);
    }

    void advance(std::size_t time)
    {
        const Id fed = m_fed[time];
        const Id recalled = linear(hidden, m_recurrent, m_bias);
        if (m_node.is("GRU")) {
            advanceGru(equalParts(m_tape, fed, 1, 3), equalParts(m_tape, recalled, 1, 3));
        } else if (m_node.is("LSTM")) {
            // The gates are those of the input, the output, forgetting and the cell.
            const Ids gates = equalParts(m_tape, op("Add", {fed, recalled}), 1, 4);
            memory = op("Add", {gated(gates[2], memory), gated(gates[0], op("Tanh", {gates[3]}))});
            hidden = gated(gates[1], op("Tanh", {memory}));
        } else {
            hidden = op("Tanh", {op("Add", {fed, recalled})});
        }
    }

    Id hidden = 0;
    Id memory = 0;

private:
    Id op(const std::string& name, const Ids& inputs) { return m_tape.op(name, inputs); }
    Id gated(Id gate, Id value) { return op("Mul", {op("Sigmoid", {gate}), value}); }
    Id linear(Id rows, Id weight, Id bias)
    {
        return m_tape.op("Gemm", {rows, weight, bias}, {{"transB", std::int64_t{1}}});
    }

    /// The gates are those of the update, the reset and the new state.
    void advanceGru(const Ids& fed, const Ids& recalled)
    {
        const Id reset = op("Add", {fed[1], recalled[1]});
        const Id remembered = m_node.attributeOr<std::int64_t>("linear_before_reset", 0) != 0
            ? gated(reset, recalled[2])
            : equalParts(m_tape, linear(gated(reset, hidden), m_recurrent, m_bias), 1, 3)[2];
        const Id proposed = op("Tanh", {op("Add", {fed[2], remembered})});
        hidden =
            op("Add",
               {proposed, gated(op("Add", {fed[0], recalled[0]}), op("Sub", {hidden, proposed}))});
    }

    Tape& m_tape;
    const Node& m_node;
    Id m_recurrent = 0;
    Id m_bias = 0;
    Ids m_fed; ///< What the input adds to the gates, at each time.
};

/// From [batch, tokens, heads x size] to [batch, heads, tokens, size].
Id byHead(Tape& tape, Id value, std::int64_t heads)
{
    if (tape[value].rank() == 4)
        return value;
    return tape.op("Transpose", {shaped(tape, value, {0, 0, heads, -1})},
                   {{"perm", Shape{0, 2, 1, 3}}});
}

Id afterCache(Tape& tape, Id past, Id present)
{
    return tape[past].size() == 0 ? present : joined(tape, {past, present}, 2);
}

/// Whether a query may see a key, by the row of the batch and their places among the keys.
using Visibility = std::function<bool(std::int64_t, std::int64_t, std::int64_t)>;

/// The operands are by head. Several heads of queries may share one of keys.
Id attend(Tape& tape, const Node& node, std::array<Id, 3> operands, Id bias, const Visibility& sees)
{
    const Shape queries = tape[operands[0]].shape();
    const Shape keys = tape[operands[1]].shape();
    for (Id& shared : std::span(operands).subspan(1)) {
        if (keys[1] != queries[1])
            shared = shaped(tape,
                            tape.op("Expand",
                                    {shaped(tape, shared, {keys[0], keys[1], 1, keys[2], -1}),
                                     tape.list({queries[1] / keys[1], 1, 1})}),
                            {keys[0], queries[1], keys[2], -1});
    }
    Tensor mask = Tensor::allocate(DType::Float32, {keys[0], 1, queries[2], keys[2]});
    for (std::int64_t i = 0; float& score : mask.writable<float>()) {
        const std::int64_t query = (i / keys[2] % queries[2]) + keys[2] - queries[2];
        score = sees(i / (keys[2] * queries[2]), query, i % keys[2]) ? 0 : hiddenScore;
        ++i;
    }
    const float given = node.attributeOr("scale", 0.0F);
    const Id scale =
        tape.add(filled({}, given != 0 ? given : 1 / std::sqrt(static_cast<float>(keys[3]))));
    const Id turned = tape.op("Transpose", {operands[1]}, {{"perm", Shape{0, 1, 3, 2}}});
    Id scores = tape.op("MatMul", {tape.op("Mul", {operands[0], scale}), turned});
    if (bias != 0)
        scores = tape.op("Add", {scores, bias});
    const Id chances = tape.op("Softmax", {tape.op("Add", {scores, tape.add(mask)})});
    return shaped(tape,
                  tape.op("Transpose", {tape.op("MatMul", {chances, operands[2]})},
                          {{"perm", Shape{0, 2, 1, 3}}}),
                  {0, 0, -1});
}

} // namespace

Ids recurrence(Tape& tape, const Node& node, const Ids& inputs)
{
    const Shape sequence = tape[inputs[0]].shape();
    const bool isReversed = node.attributeOr<std::string>("direction", "") == "reverse";
    std::array<Ids, 3> outputs;
    for (std::int64_t direction = 0; direction < tape[inputs[1]].shape().front(); ++direction) {
        Cell cell(tape, node, inputs, direction);
        Ids states(sequence[0]);
        for (std::size_t i = 0; i < states.size(); ++i) {
            const std::size_t time = isReversed || direction == 1 ? states.size() - 1 - i : i;
            cell.advance(time);
            states[time] = cell.hidden;
        }
        outputs[0].push_back(
            shaped(tape, joined(tape, states, 0), {sequence[0], 1, sequence[1], -1}));
        outputs[1].push_back(cell.hidden);
        outputs[2].push_back(cell.memory);
    }
    return {joined(tape, outputs[0], 1), joined(tape, outputs[1], 0), joined(tape, outputs[2], 0)};
}

Ids multiHeadAttention(Tape& tape, const Node& node, const Ids& inputs)
{
    enum Input : std::size_t { Bias = 3, Mask, Scores, PastKeys, PastValues };
    std::array operands{inputs[0], inputs[1], inputs[2]};
    const Ids biases = inputs[Bias] != 0 ? equalParts(tape, inputs[Bias], 0, 3) : Ids();
    for (std::size_t i = 0; i < operands.size(); ++i) {
        if (!biases.empty() && tape[operands.at(i)].rank() == 3)
            operands.at(i) = tape.op("Add", {operands.at(i), biases[i]});
        operands.at(i) =
            byHead(tape, operands.at(i), node.attributeOr<std::int64_t>("num_heads", 1));
    }
    operands[1] = afterCache(tape, inputs[PastKeys], operands[1]);
    operands[2] = afterCache(tape, inputs[PastValues], operands[2]);

    // The mask holds each row's length, or a flag for each key, or one for each query and key.
    const Shape layout = tape[inputs[Mask]].shape();
    const Shape mask = inputs[Mask] != 0 ? toVector<std::int64_t>(tape[inputs[Mask]]) : Shape();
    const bool isCausal = node.attributeOr<std::int64_t>("unidirectional", 0) != 0;
    const auto sees = [&](std::int64_t row, std::int64_t query, std::int64_t key) {
        if (isCausal && key > query)
            return false;
        if (layout.size() < 2)
            return mask.empty() || key < mask[row % layout[0]];
        const std::int64_t queries = layout.size() == 3 ? layout[1] : 1;
        const std::int64_t line =
            (row * queries) + std::max<std::int64_t>(query + queries - layout.back(), 0);
        return mask[((line * layout.back()) + key) % std::ssize(mask)] != 0;
    };
    return {attend(tape, node, operands, inputs[Scores], sees), operands[1], operands[2]};
}

Ids attention(Tape& tape, const Node& node, const Ids& inputs)
{
    constexpr std::size_t maskInput = 3;
    const auto heads = node.attributeOr<std::int64_t>("q_num_heads", 1);
    const auto shared = node.attributeOr<std::int64_t>("kv_num_heads", 1);
    const Id queries = byHead(tape, inputs[0], heads);
    const Id keys = afterCache(tape, inputs[maskInput + 1], byHead(tape, inputs[1], shared));
    const Id values = afterCache(tape, inputs[maskInput + 2], byHead(tape, inputs[2], shared));
    Id bias = inputs[maskInput];
    if (tape[bias].dtype() == DType::Bool)
        bias = tape.op("Where", {bias, tape.add(filled({}, 0)), tape.add(filled({}, hiddenScore))});
    const bool isCausal = node.attributeOr<std::int64_t>("is_causal", 0) != 0;
    const Id result = attend(tape, node, {queries, keys, values}, bias,
                             [isCausal](std::int64_t /*row*/, std::int64_t query,
                                        std::int64_t key) { return !isCausal || key <= query; });
    return {tape[inputs[0]].rank() == 4 ? byHead(tape, result, tape[queries].shape()[1]) : result,
            keys, values};
}

Ids groupQueryAttention(Tape& tape, const Node& node, const Ids& inputs)
{
    enum Input : std::size_t {
        PastKeys = 3,
        PastValues,
        Lengths,
        Total,
        Cos,
        Sin,
        Positions,
        Scores
    };
    const auto heads = node.attributeOr<std::int64_t>("num_heads", 1);
    const auto shared = node.attributeOr<std::int64_t>("kv_num_heads", 1);
    Ids parts;
    if (inputs[1] == 0)
        parts = tape.apply(
            looseNode("Split", 2, 3, {{"axis", std::int64_t{1}}}),
            {byHead(tape, inputs[0], heads + (2 * shared)), tape.list({heads, shared, shared})});
    else
        parts = {byHead(tape, inputs[0], heads), byHead(tape, inputs[1], shared),
                 byHead(tape, inputs[2], shared)};
    if (node.attributeOr<std::int64_t>("do_rotary", 0) != 0) {
        const Id positions = inputs[Positions] != 0
            ? inputs[Positions]
            : tape.list({inputs[PastKeys] != 0 ? tape[inputs[PastKeys]].shape()[2] : 0});
        for (Id& part : std::span(parts).first(2)) {
            Node rotation = looseNode(
                "RotaryEmbedding", 4, 1,
                {{"interleaved", node.attributeOr<std::int64_t>("rotary_interleaved", 0)}});
            rotation.domain = microsoftDomain;
            part = tape.apply(std::move(rotation), {part, positions, inputs[Cos], inputs[Sin]})
                       .front();
        }
    }
    const Id keys = afterCache(tape, inputs[PastKeys], parts[1]);
    const Id values = afterCache(tape, inputs[PastValues], parts[2]);
    const auto window = node.attributeOr<std::int64_t>("local_window_size", -1);
    const auto sees = [window](std::int64_t /*row*/, std::int64_t query, std::int64_t key) {
        return key <= query && (window < 0 || key > query - window);
    };
    return {attend(tape, node, {parts[0], keys, values}, inputs[Scores], sees), keys, values};
}

std::vector<Tensor> rotaryEmbedding(const BackwardStep& step)
{
    // It is undone by the opposite angles.
    const std::size_t sines = step.node.domain.empty() ? 2 : 3;
    std::vector<Tensor> inputs = step.inputs;
    inputs.front() = step.g();
    inputs.at(sines) = step.op("Neg", {step.x(sines)});
    return onlyFirst(step, step.calculator.run(step.node, step.opset, inputs).front());
}

} // namespace quantscope::gradient
