#include "engine/model/gradients/tape.h"

#include "engine/base/error.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

std::vector<Tensor> inFloat32(std::vector<Tensor> tensors)
{
    for (Tensor& tensor : tensors) {
        if (isFloating(tensor.dtype()))
            tensor = convert(tensor, DType::Float32);
    }
    return tensors;
}

void accumulate(Tensor& total, const Tensor& term)
{
    total = isGiven(total) ? combined(total, term, std::plus()) : term;
}

} // namespace

Tape::Id Tape::add(Tensor value)
{
    if (!isGiven(value))
        return 0;
    m_values.push_back({std::move(value)});
    return m_values.size() - 1;
}

void Tape::watch(Id value)
{
    m_values[value].isWatched = isFloating(m_values[value].tensor.dtype());
}

std::vector<Tensor> Tape::tensorsOf(const std::vector<Id>& values) const
{
    std::vector<Tensor> tensors(values.size());
    std::ranges::transform(values, tensors.begin(), [this](Id value) { return (*this)[value]; });
    return tensors;
}

std::vector<Tape::Id> Tape::apply(const Node& node, std::int64_t opset, std::vector<Id> inputs)
{
    const bool carriesGradient = !operatorOf(node).readsOnlyShape
        && std::ranges::any_of(inputs, [this](Id input) { return isWatched(input); });
    std::vector<Id> outputs;
    for (Tensor& result : m_calculator.run(node, opset, tensorsOf(inputs))) {
        m_bytesSinceCut += isFloating(result.dtype()) ? result.byteSize() : 0;
        outputs.push_back(add(std::move(result)));
        if (carriesGradient)
            watch(outputs.back());
    }
    m_steps.push_back({&node, opset, std::move(inputs), outputs});
    return outputs;
}

std::vector<Tape::Id> Tape::apply(Node&& node, std::vector<Id> inputs)
{
    return apply(m_ownNodes.emplace_back(std::move(node)), Calculator::ownOpset, std::move(inputs));
}

Tape::Id Tape::op(const std::string& name, std::vector<Id> inputs,
                  std::vector<Attribute> attributes)
{
    Node node = looseNode(name, inputs.size(), 1, std::move(attributes));
    return apply(std::move(node), std::move(inputs)).front();
}

void Tape::cut(const std::unordered_set<Id>& kept)
{
    for (const Step& step : std::span(m_steps).subspan(m_cuts.back())) {
        for (const Id output : step.outputs) {
            if (!kept.contains(output) && isFloating((*this)[output].dtype()))
                m_values[output].tensor = {};
        }
    }
    m_cuts.push_back(m_steps.size());
    m_bytesSinceCut = 0;
}

void Tape::restore(std::size_t first, std::size_t end)
{
    const auto isFreed = [this](Id value) { return value != 0 && !isGiven((*this)[value]); };
    for (const Step& step : std::span(m_steps).subspan(first, end - first)) {
        if (std::ranges::none_of(step.outputs, isFreed))
            continue;
        const std::vector<Tensor> results =
            m_calculator.run(*step.node, step.opset, tensorsOf(step.inputs));
        for (std::size_t i = 0; i < results.size(); ++i)
            m_values[step.outputs[i]].tensor = results[i];
    }
}

BackwardStep Tape::viewOf(const Step& step) const
{
    BackwardStep view{m_calculator, *step.node, step.opset, inFloat32(tensorsOf(step.inputs)),
                      inFloat32(tensorsOf(step.outputs))};
    for (const Id input : step.inputs)
        view.wanted.push_back(isWatched(input) && (*this)[input].size() > 0);
    return view;
}

void Tape::goBack(const Step& step, std::vector<std::vector<Tensor>>& gradients,
                  const Observer& observer)
{
    const auto blockInputs = [&] {
        for (const Id input : step.inputs)
            m_values[input].isBlocked = isWatched(input);
    };
    if (std::ranges::any_of(step.outputs, [this](Id output) { return isBlocked(output); }))
        blockInputs();
    std::optional<BackwardStep> view;
    for (std::size_t pass = 0; pass < gradients.size(); ++pass) {
        std::vector<Tensor> arriving;
        arriving.reserve(step.outputs.size());
        for (const Id output : step.outputs)
            arriving.push_back(std::exchange(gradients[pass][output], {}));
        if (std::ranges::none_of(arriving, isGiven))
            continue;
        if (!view)
            view.emplace(viewOf(step));
        view->gradients = std::move(arriving);
        try {
            const std::vector<Tensor> leaving = gradientsAtInputs(*view);
            if (observer.onStep)
                observer.onStep(pass, *view, leaving);
            for (std::size_t i = 0; i < leaving.size(); ++i) {
                if (view->wanted[i] && isGiven(leaving[i]))
                    accumulate(gradients[pass][step.inputs[i]], leaving[i]);
            }
        } catch (const Error& error) {
            if (!observer.onFailure || error.kind() == Error::Kind::Cancelled)
                throw;
            observer.onFailure(*step.node, error.what());
            blockInputs();
        }
    }
}

std::vector<std::vector<Tensor>> Tape::backward(const std::vector<Seeds>& passes,
                                                const Observer& observer)
{
    std::vector gradients(passes.size(), std::vector<Tensor>(m_values.size()));
    for (std::size_t pass = 0; pass < passes.size(); ++pass) {
        for (const auto& [value, seed] : passes[pass]) {
            if (isWatched(value) && seed.size() > 0)
                accumulate(gradients[pass][value], seed);
        }
    }
    for (std::size_t end = m_steps.size(); !m_cuts.empty(); m_cuts.pop_back()) {
        restore(m_cuts.back(), end);
        for (; end > m_cuts.back(); --end) {
            goBack(m_steps[end - 1], gradients, observer);
            for (const Id output : m_steps[end - 1].outputs)
                m_values[output].tensor = {};
        }
    }
    return gradients;
}

std::vector<Tensor> gradientsThrough(Spelling spelling, const BackwardStep& step)
{
    Tape tape(step.calculator);
    std::vector<Tape::Id> inputs;
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
        inputs.push_back(tape.add(step.inputs[i]));
        if (step.wanted[i])
            tape.watch(inputs.back());
    }
    constexpr std::size_t mostInputs = 16;
    inputs.resize(std::max(inputs.size(), mostInputs));
    const std::vector<Tape::Id> outputs = spelling(tape, step.node, inputs);
    Tape::Seeds seeds;
    for (std::size_t i = 0; i < step.gradients.size(); ++i) {
        if (!isGiven(step.gradients[i]))
            continue;
        if (i >= outputs.size() || !isAlmostEqual(tape[outputs[i]], step.outputs[i]))
            throw badInput("this variant of it has no gradient");
        seeds.emplace_back(outputs[i], step.gradients[i].reshaped(tape[outputs[i]].shape()));
    }
    const std::vector<Tensor> found = tape.backward({seeds}).front();
    std::vector<Tensor> gradients(step.inputs.size());
    for (std::size_t i = 0; i < gradients.size(); ++i)
        gradients[i] = found[inputs[i]];
    return gradients;
}

} // namespace quantscope
