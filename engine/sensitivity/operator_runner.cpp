#include "engine/sensitivity/operator_runner.h"

#include <mutex>

namespace quantscope {
namespace {

template <typename Value>
void appendBytes(std::string& key, const Value& value)
{
    if constexpr (std::is_same_v<Value, Tensor>) {
        appendBytes(key, value.dtype());
        appendBytes(key, value.shape());
        appendBytes(key, value.bytes());
    } else if constexpr (std::ranges::contiguous_range<Value>) {
        appendBytes(key, value.size());
        key.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof(value[0]));
    } else if constexpr (!std::is_same_v<Value, std::monostate>) {
        key.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
}

/// Nodes with the same signature can share a session.
std::string signatureOf(const Node& node, std::int64_t opset, const std::vector<Tensor>& inputs)
{
    std::string key;
    appendBytes(key, node.op.empty() ? node.firstOutput() : node.op);
    appendBytes(key, node.domain);
    appendBytes(key, opset);
    for (const Attribute& attribute : node.attributes) {
        appendBytes(key, attribute.name);
        appendBytes(key, attribute.unparsed);
        std::visit([&key](const auto& value) { appendBytes(key, value); }, attribute.value);
    }
    for (const Tensor& input : inputs)
        appendBytes(key, input.dtype());
    for (const std::string& output : node.outputs)
        key += output.empty() ? '-' : '+';
    return key;
}

} // namespace

OperatorRunner::OperatorRunner(const Runtime& runtime, const GraphFile& file, const Job& job)
    : m_runtime(runtime)
    , m_file(file)
    , m_job(quietly(job))
{
}

OperatorRunner::Loaded OperatorRunner::load(const Node& node, std::int64_t opset,
                                            const std::vector<Tensor>& inputs) const
{
    GraphFile file{std::max<std::int64_t>(m_file.irVersion, 8), m_file.opsets, {}, m_file.unparsed};
    file.opsets[""] = opset;
    file.opsets.emplace(microsoftDomain, 1);
    Node named = node;
    if (node.op.empty()) {
        file.graph = node.subgraphs.front();
    } else {
        for (std::size_t i = 0; i < inputs.size(); ++i)
            named.inputs[i] = isGiven(inputs[i]) ? concat("input", i) : "";
        for (std::size_t i = 0; i < named.outputs.size(); ++i)
            named.outputs[i] = named.outputs[i].empty() ? "" : concat("output", i);
        file.graph.nodes = {named};
    }
    file.graph.name = "step";
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (isGiven(inputs[i]))
            file.graph.inputs.push_back({named.inputs[i], inputs[i].dtype()});
    }
    std::vector<std::string> observed = named.outputs;
    std::erase(observed, "");
    Loaded loaded{m_runtime.load(std::move(file), Execution::Exact, m_job, observed), named.inputs};
    for (std::size_t i = 0; i < named.outputs.size(); ++i) {
        if (loaded.session->outputType(named.outputs[i]) != DType::Undefined) {
            loaded.outputs.push_back(named.outputs[i]);
            loaded.places.push_back(i);
        }
    }
    return loaded;
}

std::vector<Tensor> OperatorRunner::run(const Node& node, std::int64_t opset,
                                        const std::vector<Tensor>& inputs) const
{
    m_job.throwIfCancelled();
    const std::string signature = signatureOf(node, opset, inputs);
    const Loaded* loaded = nullptr;
    {
        const std::shared_lock lock(m_loading);
        if (const auto found = m_loaded.find(signature); found != m_loaded.end())
            loaded = &found->second;
    }
    if (loaded == nullptr) {
        const std::scoped_lock lock(m_loading);
        if (!m_loaded.contains(signature))
            m_loaded.emplace(signature, load(node, opset, inputs));
        loaded = &m_loaded.at(signature);
    }
    std::vector<NamedTensor> named;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (isGiven(inputs[i]))
            named.push_back({loaded->inputs[i], inputs[i]});
    }
    std::vector<Tensor> results(node.outputs.size());
    if (loaded->outputs.empty())
        return results;
    for (std::size_t i = 0; Tensor& result : loaded->session->run(named, loaded->outputs, m_job))
        results[loaded->places[i++]] = std::move(result);
    return results;
}

} // namespace quantscope
