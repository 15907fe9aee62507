#include "engine/base/parallel.h"
#include "engine/data/array_sources.h"
#include "engine/data/input_roles.h"
#include "engine/data/text_samples.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

constexpr std::size_t usualWindow = 128;
constexpr std::size_t usualLongestSample = 512;

/// Throws unless text gives a value to every input. Returns the one for the tokens.
const ValueInfo& tokenInputOf(const std::vector<ValueInfo>& inputs, const Path& text)
{
    if (std::ranges::count(inputs, InputRole::Tokens, roleOf) != 1)
        throw badInput(shown(text),
                       " is text, which needs a model with one input of token ids, such as "
                       "'input_ids'. Save this model's inputs as arrays in a .npz file.");
    for (const ValueInfo& input : inputs) {
        const InputRole role = roleOf(input);
        const Shape shape = input.shape.value_or(Shape(2, ValueInfo::anyLength));
        bool isKnown = role != InputRole::Other && shape.size() <= 2;
        if (role == InputRole::Cache) // Only the batch and the earlier tokens may be open.
            isKnown = shape[shape.size() - 2] < 0 && shape.back() >= 0
                && std::ranges::count(shape, ValueInfo::anyLength) <= 2;
        if (!isKnown)
            throw badInput("Text gives no value for the model's input ", inQuotes(input.name),
                           ", which takes ", describeType(input),
                           ". Save whole feeds as .npz files in a folder.");
    }
    return *std::ranges::find(inputs, InputRole::Tokens, roleOf);
}

Path tokenizerFileOf(const DataSpec& spec)
{
    if (spec.text.tokenizer.empty())
        throw badInput("Text needs the model's tokenizer.json, and there is none in the model's "
                       "folder. Put it there, or name it as the tokenizer.");
    return Tokenizer::fileAt(spec.text.tokenizer);
}

class TextSource final : public SampleSource {
public:
    TextSource(DataSpec spec, std::vector<ValueInfo> inputs, const Job& job)
        : m_spec(std::move(spec))
        , m_inputs(std::move(inputs))
        , m_shape(
              tokenInputOf(m_inputs, m_spec.path).shape.value_or(Shape(2, ValueInfo::anyLength)))
        , m_config(textConfigOf(m_spec.model ? modelPathOf(*m_spec.model) : Path(),
                                tokenizerFileOf(m_spec)))
        , m_tokenizer(m_spec.text.tokenizer, m_config.overrides)
        , m_samples(m_spec.isRunningText
                        ? windowsOfText(m_spec, m_tokenizer, context(), job)
                        : recordsOfText(m_spec, m_tokenizer, m_config, context(), job))
    {
        if (m_samples.count == 0)
            throw badInput(shown(m_spec.path), " holds no text.");
    }

    [[nodiscard]] std::size_t sampleCount() const override { return m_samples.count; }
    [[nodiscard]] std::size_t feedCount() const override
    {
        return divideRoundingUp(m_samples.count, batch());
    }
    [[nodiscard]] bool hasLabels() const override { return !m_samples.labels.empty(); }
    [[nodiscard]] LabelFacts labelFacts() const override { return m_samples.labelFacts; }
    [[nodiscard]] std::vector<std::string> remarks() const override { return m_samples.remarks; }
    [[nodiscard]] std::vector<Path> paths() const override
    {
        std::vector<Path> all{m_spec.path, m_spec.labels, m_tokenizer.path()};
        std::ranges::copy(m_config.paths, std::back_inserter(all));
        return all;
    }

    [[nodiscard]] Reader read() const override
    {
        return [this, index = std::size_t{0}]() mutable { return feedFrom(batch() * index++); };
    }

private:
    [[nodiscard]] std::size_t batch() const { return std::max<std::int64_t>(m_shape[0], 1); }

    /// Returns the tokens in a window, or the most in a sample.
    [[nodiscard]] std::size_t context() const
    {
        if (m_shape[1] > 0) {
            const std::size_t asked = m_spec.text.context.value_or(m_shape[1]);
            if (std::cmp_greater(asked, m_shape[1]))
                throw badInput("The context is ", asked, " tokens, but the model takes ",
                               m_shape[1], '.');
            return asked;
        }
        const std::size_t limit = m_spec.isRunningText
            ? std::min(usualWindow, m_config.limit.value_or(SIZE_MAX))
            : m_config.limit.value_or(
                  m_tokenizer.limit().value_or(m_config.positions.value_or(usualLongestSample)));
        return m_spec.text.context.value_or(std::min(limit, m_config.positions.value_or(SIZE_MAX)));
    }

    /// Returns the input's value at one place of a row, which is padded to `length` and masked
    /// there.
    [[nodiscard]] std::int64_t valueAt(InputRole role, const Encoding& row, std::size_t place,
                                       std::size_t length) const
    {
        const Tokenizer::Padding padding = m_tokenizer.padding();
        // Running text is continued at its end, so nothing goes before it.
        const std::size_t first =
            padding.isLeft && !m_spec.isRunningText ? length - row.ids.size() : 0;
        const bool isText = place >= first && place - first < row.ids.size();
        if (role == InputRole::Tokens)
            return isText ? row.ids[place - first] : padding.id;
        if (role == InputRole::TokenTypes)
            return isText ? row.types[place - first] : padding.type;
        if (role == InputRole::Positions)
            return static_cast<std::int64_t>(place);
        return isText ? 1 : 0;
    }

    [[nodiscard]] Tensor valuesFor(const ValueInfo& input, const std::vector<Encoding>& rows,
                                   std::size_t length) const
    {
        const InputRole role = roleOf(input);
        Shape shape = input.shape.value_or(Shape(2));
        if (role == InputRole::Cache || role == InputRole::CacheSwitch) {
            if (role == InputRole::Cache)
                shape[shape.size() - 2] = 0;
            std::ranges::replace(shape, ValueInfo::anyLength, std::ssize(rows));
            return convert(Tensor::from(shape, std::vector<float>(elementCount(shape))),
                           input.dtype);
        }
        std::vector<std::int64_t> values;
        for (const Encoding& row : std::span(rows).first(shape.size() == 2 ? rows.size() : 1)) {
            for (std::size_t place = 0; place < length; ++place)
                values.push_back(valueAt(role, row, place, length));
        }
        shape = shape.size() == 2 ? Shape{std::ssize(rows), static_cast<std::int64_t>(length)}
                                  : Shape{std::ssize(values)};
        return convert(Tensor::from(shape, values), input.dtype);
    }

    [[nodiscard]] Feed feedFrom(std::size_t first) const
    {
        Feed feed{.samples = std::min(batch(), m_samples.count - first)};
        feed.padding = batch() - feed.samples;
        std::vector<Encoding> rows;
        std::size_t length = std::max<std::int64_t>(m_shape[1], 0);
        for (std::size_t i = 0; i < batch(); ++i) {
            TextSamples::Sample sample = m_samples.at(first + (i % feed.samples));
            length = std::max(length, sample.tokens.ids.size());
            rows.push_back(std::move(sample.tokens));
            if (i < feed.samples)
                feed.names.push_back(std::move(sample.name));
            if (i < feed.samples && hasLabels())
                feed.labels.push_back(m_samples.labels[first + i]);
        }
        for (const ValueInfo& input : m_inputs)
            feed.inputs.push_back({input.name, valuesFor(input, rows, length)});
        return feed;
    }

    DataSpec m_spec;
    std::vector<ValueInfo> m_inputs;
    Shape m_shape; ///< Of the tokens, as the model declares it.
    TextConfig m_config;
    Tokenizer m_tokenizer;
    TextSamples m_samples;
};

} // namespace

std::shared_ptr<const SampleSource> openText(const DataSpec& spec,
                                             const std::vector<ValueInfo>& inputs, const Job& job)
{
    return std::make_shared<TextSource>(spec, inputs, job);
}

} // namespace quantscope
