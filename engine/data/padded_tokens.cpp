#include "engine/data/padded_tokens.h"

#include "engine/base/error.h"
#include "engine/data/derived_source.h"
#include "engine/data/input_roles.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

Tensor padded(const Tensor& tokens, const ValueInfo& input)
{
    const Shape shape = input.shape.value_or(tokens.shape());
    if (tokens.shape() == shape)
        return tokens;
    if (tokens.rank() != 2 || tokens.shape()[0] != shape[0] || tokens.shape()[1] > shape[1])
        throw badInput("The data gives ", inQuotes(input.name), " the shape ",
                       toString(tokens.shape()), ", which does not fit into ", toString(shape),
                       '.');
    const Tensor zero = convert(Tensor::from({}, std::vector<std::uint8_t>{0}), tokens.dtype());
    return concatenate({tokens, broadcastTo(zero, {shape[0], shape[1] - tokens.shape()[1]})}, 1);
}

class PaddedTokens final : public DerivedSource {
public:
    PaddedTokens(std::shared_ptr<const SampleSource> source, std::vector<ValueInfo> inputs)
        : DerivedSource(std::move(source))
        , m_inputs(std::move(inputs))
    {
    }

    [[nodiscard]] Reader read() const override
    {
        return [this, next = origin().read()] {
            Feed feed = next();
            for (auto& [name, tensor] : feed.inputs) {
                const auto input = std::ranges::find(m_inputs, name, &ValueInfo::name);
                if (input != m_inputs.end() && isPerToken(*input))
                    tensor = padded(tensor, *input);
            }
            return feed;
        };
    }

private:
    std::vector<ValueInfo> m_inputs;
};

} // namespace

bool isPerToken(const ValueInfo& input)
{
    const InputRole role = roleOf(input);
    return input.shape && input.shape->size() == 2
        && (role == InputRole::Tokens || role == InputRole::Mask || role == InputRole::TokenTypes
            || role == InputRole::Positions);
}

std::shared_ptr<const SampleSource> withTokensPadded(std::shared_ptr<const SampleSource> source,
                                                     std::vector<ValueInfo> inputs)
{
    return std::make_shared<PaddedTokens>(std::move(source), std::move(inputs));
}

} // namespace quantscope
