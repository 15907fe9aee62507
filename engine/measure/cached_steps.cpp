#include "engine/measure/cached_steps.h"

#include "engine/data/input_roles.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

/// A step reads all the weights for one token, so eight take about half as long as a whole window.
constexpr std::int64_t mostCachedSteps = 8;

InputRole roleOfGiven(const NamedTensor& input)
{
    return roleOf({input.name, input.tensor.dtype(), input.tensor.shape()});
}

/// What 'past_key_values.3.key' and 'present.3.key' have in common.
std::string cacheSlotOf(const std::string& name)
{
    std::string slot = lowerCase(name);
    for (const std::string_view word : {"key_values", "past", "present"}) {
        if (const std::size_t at = slot.find(word); at != std::string::npos)
            slot.erase(at, word.size());
    }
    std::erase_if(slot, [](char c) { return c == '.' || c == '_'; });
    return slot;
}

Tensor positionsOf(const Tensor& tensor, std::size_t axis, std::int64_t first, std::int64_t end)
{
    std::vector<std::int64_t> places(end - first);
    std::iota(places.begin(), places.end(), first);
    return take(tensor, axis, places);
}

std::int64_t tokenCountOf(const Feed& feed)
{
    return findInput(feed.inputs, InputRole::Tokens)->shape().back();
}

/// Returns the inputs for the tokens from `first` to `end`. A mask also covers the earlier ones.
std::vector<NamedTensor> inputsOfTokens(const Feed& feed, std::int64_t first, std::int64_t end)
{
    std::vector<NamedTensor> inputs = feed.inputs;
    for (NamedTensor& input : inputs) {
        const InputRole role = roleOfGiven(input);
        Tensor& values = input.tensor;
        if (role == InputRole::CacheSwitch)
            values = convert(
                Tensor::from(values.shape(), std::vector<float>(values.size(), first > 0 ? 1 : 0)),
                values.dtype());
        else if (role != InputRole::Other && role != InputRole::Cache && values.rank() > 0
                 && values.shape().back() == tokenCountOf(feed)
                 && !mentions(input.name, {"encoder"}))
            values =
                positionsOf(values, values.rank() - 1, role == InputRole::Mask ? 0 : first, end);
    }
    return inputs;
}

bool endsInPadding(const Feed& feed)
{
    return std::ranges::any_of(feed.inputs, [](const NamedTensor& input) {
        const Tensor& mask = input.tensor;
        if (roleOfGiven(input) != InputRole::Mask || mentions(input.name, {"encoder"})
            || mask.rank() != 2 || mask.size() == 0)
            return false;
        return std::ranges::all_of(toVector<float>(take(mask, 1, {mask.shape()[1] - 1})),
                                   [](float value) { return value == 0; });
    });
}

} // namespace

StateLinks cacheLinksOf(const Graph& graph)
{
    const auto tokens = std::ranges::find(graph.inputs, InputRole::Tokens, roleOf);
    if (tokens == graph.inputs.end() || (tokens->shape && tokens->shape->back() > 0))
        return {};
    std::vector<std::string> filled;
    for (const ValueInfo& output : graph.outputs) {
        if (mentions(output.name, {"present", "past", "cache"}))
            filled.push_back(output.name);
    }
    const bool isOneEach =
        std::ranges::count(graph.inputs, InputRole::Cache, roleOf) == std::ssize(filled);
    StateLinks links;
    for (const ValueInfo& input : graph.inputs) {
        if (roleOf(input) != InputRole::Cache)
            continue;
        const auto named = std::ranges::find(filled, cacheSlotOf(input.name), cacheSlotOf);
        if (named == filled.end() && !isOneEach)
            return {};
        links.push_back({input.name, named != filled.end() ? *named : filled[links.size()]});
    }
    return links;
}

std::int64_t cachedStepsOf(const Feed& feed)
{
    const Tensor* cache = findInput(feed.inputs, InputRole::Cache);
    const Tensor* isCached = findInput(feed.inputs, InputRole::CacheSwitch);
    if (cache == nullptr || findInput(feed.inputs, InputRole::Tokens) == nullptr
        || tokenCountOf(feed) < 2 || endsInPadding(feed))
        return 0;
    const bool isPrompt = isCached != nullptr && isCached->size() > 0
        ? toVector<float>(*isCached).front() == 0
        : cache->size() == 0;
    return isPrompt ? std::clamp<std::int64_t>(tokenCountOf(feed) / 4, 1, mostCachedSteps) : 0;
}

std::vector<Tensor> runThroughCache(const Session& session, const StateLinks& links,
                                    const Feed& feed, const std::vector<std::string>& outputs,
                                    const Job& job)
{
    const std::int64_t tokens = tokenCountOf(feed);
    const std::int64_t prompt = tokens - cachedStepsOf(feed);
    StatefulRun run(session, links);
    std::vector<std::vector<Tensor>> parts(outputs.size());
    for (std::int64_t first = 0, end = prompt; end <= tokens; first = end++) {
        const std::vector<Tensor> results =
            run.next(inputsOfTokens(feed, first, end), outputs, job);
        for (std::size_t i = 0; i < results.size(); ++i) {
            const Shape& shape = results[i].shape();
            const bool hasRows = (shape.size() == 2 || shape.size() == 3)
                && (shape[1] == end - first || (shape.size() == 3 && shape[1] == 1))
                && std::ranges::count(links, outputs[i], &StateLink::output) == 0;
            // Where the tokens lie along the first axis, the steps cannot be joined along the
            // second.
            if (!hasRows || (first > 0 && parts[i].back().shape()[0] != shape[0]))
                parts[i].clear();
            parts[i].push_back(results[i]);
        }
    }
    std::vector<Tensor> joined(parts.size());
    std::ranges::transform(parts, joined.begin(), [](const std::vector<Tensor>& each) {
        return each.size() == 1 ? each.front() : concatenate(each, 1);
    });
    return joined;
}

Feed cachedPartOf(const Feed& feed)
{
    const std::int64_t tokens = tokenCountOf(feed);
    return {.inputs = inputsOfTokens(feed, tokens - cachedStepsOf(feed), tokens),
            .samples = feed.samples,
            .padding = feed.padding};
}

std::vector<Tensor> cachedPartOf(std::vector<Tensor> outputs, const Feed& feed)
{
    const std::int64_t steps = cachedStepsOf(feed);
    for (Tensor& output : outputs) {
        if (output.rank() == 3 && output.shape()[1] > steps)
            output = positionsOf(output, 1, output.shape()[1] - steps, output.shape()[1]);
    }
    return outputs;
}

} // namespace quantscope
