#include "engine/calibrate/value_extents.h"

#include "engine/model/graph_index.h"
#include "engine/model/value_types.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

/// A value, and the name under which the enclosing graph sees it.
struct SeenValue {
    std::string value;
    std::string seenAs;
};

/// Gives each If a further output for every value of its branches. The other branch leaves it
/// empty.
std::vector<SeenValue> exposeValues(Graph& graph, const ValueTypes& types, NamePool& names)
{
    std::vector<SeenValue> seen;
    for (Node& node : graph.nodes) {
        for (const std::string& output : node.outputs) {
            if (types.isFloat32(output))
                seen.push_back({output, output});
        }
        if (!node.is("If") || node.subgraphs.size() != 2)
            continue;
        const std::array inBranches{exposeValues(node.subgraphs[0], types, names),
                                    exposeValues(node.subgraphs[1], types, names)};
        for (std::size_t own = 0; own < inBranches.size(); ++own) {
            Graph& other = node.subgraphs[1 - own];
            const std::string nothing = names.fresh("nothing");
            other.initializers.push_back({nothing, Tensor::from({0}, std::vector<float>())});
            const std::string flat = names.fresh("flat");
            node.subgraphs[own].initializers.push_back({flat, Tensor::from({1}, Shape{-1})});
            const auto give = [&names](Graph& branch, Node giver) {
                giver.outputs = {names.fresh("exposed")};
                branch.outputs.push_back({giver.output(), DType::Float32});
                branch.nodes.push_back(std::move(giver));
            };
            for (const auto& [value, seenAs] : inBranches.at(own)) {
                give(node.subgraphs[own], {"Reshape", {seenAs, flat}});
                give(other, {"Identity", {nothing}});
                seen.push_back({value, node.outputs.emplace_back(names.fresh("exposed"))});
            }
        }
    }
    return seen;
}

} // namespace

void ValueExtent::add(const Tensor& tensor)
{
    mostElements = std::max(mostElements, tensor.size());
    for (const float value : tensor.values<float>()) {
        if (std::isfinite(value))
            range = {std::min(range.lower, value), std::max(range.upper, value)};
        else
            isFinite = false;
    }
}

void ValueExtent::merge(const ValueExtent& other)
{
    range = {std::min(range.lower, other.range.lower), std::max(range.upper, other.range.upper)};
    mostElements = std::max(mostElements, other.mostElements);
    isFinite = isFinite && other.isFinite;
}

ValueExtents measureExtents(GraphFile file, const SampleSource& source, const Runtime& runtime,
                            const Job& job)
{
    NamePool names(file.graph);
    const std::vector<SeenValue> seen = exposeValues(file.graph, ValueTypes(file), names);
    std::vector<std::string> observed(seen.size());
    std::ranges::transform(seen, observed.begin(), &SeenValue::seenAs);
    ValueExtents extents;
    if (observed.empty())
        return extents;
    job.report("Loading the model into " + runtime.info().name);
    const Session session = runtime.load(std::move(file), Execution::Exact, job, observed);
    forEachFeed(source, "Measuring every value", job, [&](std::size_t /*index*/, const Feed& feed) {
        ValueExtents found;
        const auto observe = [&found](const std::string& name, const Tensor& tensor) {
            if (tensor.dtype() == DType::Float32 && tensor.size() > 0)
                found[name].add(tensor);
        };
        for (std::size_t i = 0; const Tensor& value : session->run(feed.inputs, observed, job))
            observe(seen[i++].value, value);
        for (const auto& [name, tensor] : feed.inputs)
            observe(name, tensor);
        return [&extents, found = std::move(found)] {
            for (const auto& [name, extent] : found)
                extents[name].merge(extent);
        };
    });
    return extents;
}

} // namespace quantscope
