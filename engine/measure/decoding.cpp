#include "engine/measure/decoding.h"

#include "engine/base/error.h"
#include "engine/data/input_roles.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <numeric>

namespace quantscope {

NamedTensor inputFrom(const std::vector<NamedTensor>& given, const std::string& name,
                      const ValueInfo& declared)
{
    const auto found = std::ranges::find(given, name, &NamedTensor::name);
    if (found == given.end())
        throw badInput("Generating gives no value for the input ", inQuotes(declared.name),
                       ", which takes ", describeType(declared), '.');
    return {declared.name, convert(found->tensor, declared.dtype)};
}

Decoding::Decoding(const DecoderSession& first, const DecoderSession& later,
                   std::vector<NamedTensor> given)
    : m_first(&first)
    , m_later(&later)
    , m_given(std::move(given))
{
}

std::vector<NamedTensor> Decoding::inputsFor(std::span<const std::int64_t> tokens) const
{
    // Without a cache, the decoder reads the earlier tokens again.
    const std::size_t cached = m_first->cache.empty() ? 0 : m_tokens.size();
    std::vector<std::int64_t> ids(m_tokens.begin() + cached, m_tokens.end());
    ids.insert(ids.end(), tokens.begin(), tokens.end());
    std::vector<NamedTensor> inputs;
    for (const ValueInfo& input : current().inputs) {
        std::vector<std::int64_t> values(ids.size());
        switch (mentions(input.name, {"encoder"}) ? InputRole::Other : roleOf(input)) {
        case InputRole::Tokens:
            values = ids;
            break;
        case InputRole::Mask:
            values.assign(cached + ids.size(), 1);
            break;
        case InputRole::Positions:
            std::iota(values.begin(), values.end(), cached);
            break;
        case InputRole::CacheSwitch:
            values = {cached > 0 ? 1 : 0};
            break;
        case InputRole::TokenTypes:
            break;
        default:
            inputs.push_back(inputFrom(m_given, input.name, input));
            continue;
        }
        Shape shape(input.shape ? input.shape->size() : 2, 1);
        if (!shape.empty())
            shape.back() = std::ssize(values);
        inputs.push_back({input.name, convert(Tensor::from(shape, values), input.dtype)});
    }
    return inputs;
}

Tensor Decoding::read(std::span<const std::int64_t> tokens, const Job& job)
{
    const DecoderSession& decoder = current();
    std::vector<std::string> names{decoder.logits};
    std::vector<std::string> filled;
    for (const StateLink& link : decoder.cache) {
        // The keys and values of the encoder's states come from the first step alone.
        if (m_tokens.empty() || !mentions(link.input, {"encoder"})) {
            names.push_back(link.output);
            filled.push_back(link.input);
        }
    }
    const std::vector<Tensor> results = decoder.session->run(inputsFor(tokens), names, job);
    for (std::size_t i = 0; i < filled.size(); ++i) {
        const auto slot = std::ranges::find(m_given, filled[i], &NamedTensor::name);
        (slot != m_given.end() ? *slot : m_given.emplace_back()) = {filled[i], results[i + 1]};
    }
    m_tokens.insert(m_tokens.end(), tokens.begin(), tokens.end());

    const Tensor all = convert(results.front(), DType::Float32);
    if (all.size() == 0 || all.rank() < 2)
        throw badInput("The decoder's ", inQuotes(decoder.logits), " has no row for a token.");
    const std::int64_t width = all.shape().back();
    const std::int64_t rows = static_cast<std::int64_t>(all.size()) / width;
    const std::span<const float> last = all.values<float>().last(width);
    m_next.assign(last.begin(), last.end());
    const std::int64_t own = std::min<std::int64_t>(rows, std::ssize(tokens));
    return all.reshaped({rows, width}).rows(rows - own, own);
}

void Decoding::finish(std::vector<std::int64_t>& answer, const GenerationConfig& config,
                      std::size_t most, const Job& job)
{
    while (true) {
        answer.push_back(config.choose(m_next, answer.size()));
        if (config.isEnd(answer.back()) || answer.size() >= most)
            return;
        read({&answer.back(), 1}, job);
    }
}

} // namespace quantscope
