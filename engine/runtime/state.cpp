#include "engine/runtime/state.h"

#include <algorithm>

namespace quantscope {
namespace {

bool holds(const std::vector<ValueInfo>& values, std::string_view name)
{
    return std::ranges::count(values, name, &ValueInfo::name) > 0;
}

const ValueInfo& named(const std::vector<ValueInfo>& values, const std::string& name,
                       const char* kind)
{
    const auto found = std::ranges::find(values, name, &ValueInfo::name);
    if (found != values.end())
        return *found;
    std::vector<std::string> names;
    names.reserve(values.size());
    for (const ValueInfo& value : values)
        names.push_back(inQuotes(value.name));
    throw badInput("The state names ", inQuotes(name), ", which is no ", kind,
                   " of the model. Its ", kind, "s are ", listOf(names), '.');
}

const Tensor* tensorNamed(const std::vector<NamedTensor>& tensors, const std::string& name)
{
    const auto found = std::ranges::find(tensors, name, &NamedTensor::name);
    return found != tensors.end() ? &found->tensor : nullptr;
}

} // namespace

bool couldBeLinked(const ValueInfo& input, const ValueInfo& output)
{
    const auto agree = [](std::int64_t a, std::int64_t b) { return a == b || a < 0 || b < 0; };
    return (output.dtype == DType::Undefined || input.dtype == output.dtype)
        && (!input.shape || !output.shape
            || std::ranges::equal(*input.shape, *output.shape, agree));
}

StateLink parseStateLink(std::string_view text, const Graph& graph)
{
    std::size_t cut = text.find('=');
    if (cut == std::string_view::npos)
        throw badInput("The state ", inQuotes(text), " is not of the form INPUT=OUTPUT.");
    for (std::size_t at = cut; at != std::string_view::npos; at = text.find('=', at + 1)) {
        if (holds(graph.inputs, text.substr(0, at)))
            cut = at;
    }
    return {std::string(text.substr(0, cut)), std::string(text.substr(cut + 1))};
}

void requireLinkable(const StateLinks& links, const Graph& graph)
{
    for (const StateLink& link : links) {
        const ValueInfo& input = named(graph.inputs, link.input, "input");
        const ValueInfo& output = named(graph.outputs, link.output, "output");
        if (std::ranges::count(links, link.input, &StateLink::input) > 1)
            throw badInput("The input ", inQuotes(link.input), " is given state twice.");
        if (!couldBeLinked(input, output))
            throw badInput("The output ", inQuotes(link.output), ", ", describeType(output),
                           ", cannot be the state of the input ", inQuotes(link.input), ", ",
                           describeType(input), '.');
    }
}

StatefulRun::StatefulRun(Session session, StateLinks links)
    : m_session(std::move(session))
    , m_links(std::move(links))
{
}

bool StatefulRun::startsAgain(const std::vector<NamedTensor>& inputs) const
{
    return std::ranges::all_of(m_links, [&](const StateLink& link) {
        const Tensor* given = tensorNamed(inputs, link.input);
        if (!link.isRecorded || given == nullptr)
            return false;
        return std::ranges::all_of(given->bytes(),
                                   [](std::byte each) { return each == std::byte{}; })
            || std::ranges::equal(given->bytes(), tensorNamed(m_firstInputs, link.input)->bytes())
            || given->shape() != tensorNamed(m_state, link.input)->shape();
    });
}

std::vector<Tensor> StatefulRun::next(std::vector<NamedTensor> inputs,
                                      std::vector<std::string> outputs, const Job& job)
{
    if (m_links.empty())
        return m_session->run(inputs, outputs, job);
    if (m_state.empty())
        m_firstInputs = inputs;
    else if (startsAgain(inputs))
        m_state.clear();
    for (const NamedTensor& own : m_state) {
        std::erase_if(inputs, [&](const NamedTensor& input) { return input.name == own.name; });
        inputs.push_back(own);
    }
    const std::size_t wanted = outputs.size();
    for (const StateLink& link : m_links) {
        if (std::ranges::count(outputs, link.output) == 0)
            outputs.push_back(link.output);
    }
    std::vector<Tensor> results = m_session->run(inputs, outputs, job);
    m_state.resize(m_links.size());
    for (std::size_t i = 0; i < m_links.size(); ++i) {
        const Tensor& result =
            results[std::ranges::find(outputs, m_links[i].output) - outputs.begin()];
        // A merged decoder gives the encoder's keys and values once, and then an empty stand-in.
        if (result.size() > 0 || m_state[i].name.empty())
            m_state[i] = {m_links[i].input, result};
    }
    results.resize(wanted);
    return results;
}

} // namespace quantscope
