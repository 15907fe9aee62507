#include "engine/base/parallel.h"
#include "engine/data/array_sources.h"
#include "engine/data/input_roles.h"
#include "engine/data/labels.h"
#include "engine/data/text/text_records.h"
#include "engine/data/text/tokenizer.h"
#include "engine/data/text/unicode.h"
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
            isKnown =
                shape[shape.size() - 2] < 0 && std::ranges::count(shape, ValueInfo::anyLength) <= 2;
        if (!isKnown)
            throw badInput("Text gives no value for the model's input ", inQuotes(input.name),
                           ", which takes ", describeType(input),
                           ". Save whole feeds as .npz files in a folder.");
    }
    return *std::ranges::find(inputs, InputRole::Tokens, roleOf);
}

/// The end of the first `least` bytes of `text` or soon after, before a space between two letters.
/// No tokenizer joins anything across such a place.
std::size_t safeCutIn(std::string_view text, std::size_t least)
{
    const auto isLetter = [](char c) { return c >= 'a' && c <= 'z'; };
    for (std::size_t at = least; at + 1 < text.size(); ++at) {
        if (text[at] == ' ' && isLetter(text[at - 1]) && isLetter(text[at + 1]))
            return at;
    }
    return text.size();
}

class TextSource final : public SampleSource {
public:
    TextSource(DataSpec spec, std::vector<ValueInfo> inputs, const Job& job)
        : m_spec(std::move(spec))
        , m_inputs(std::move(inputs))
        , m_shape(
              tokenInputOf(m_inputs, m_spec.path).shape.value_or(Shape(2, ValueInfo::anyLength)))
        , m_tokenizer(tokenizerPath())
    {
        if (m_spec.isRunningText)
            cutIntoWindows(job);
        else
            tokenizeRecords(job);
        if (m_samples.empty())
            throw badInput(shown(m_spec.path), " holds no text.");
    }

    [[nodiscard]] std::size_t sampleCount() const override { return m_samples.size(); }
    [[nodiscard]] std::size_t feedCount() const override
    {
        return divideRoundingUp(m_samples.size(), batch());
    }
    [[nodiscard]] bool hasLabels() const override { return !m_labels.numbers.empty(); }
    [[nodiscard]] LabelFacts labelFacts() const override { return m_labels.facts(); }
    [[nodiscard]] std::vector<std::string> remarks() const override { return m_remarks; }
    [[nodiscard]] std::vector<Path> paths() const override
    {
        return {m_spec.path, m_spec.labels, m_tokenizer.path()};
    }

    [[nodiscard]] Reader read() const override
    {
        return [this, index = std::size_t{0}]() mutable { return feedFrom(batch() * index++); };
    }

private:
    struct Sample {
        std::string name;
        TokenIds ids;
    };

    [[nodiscard]] std::size_t batch() const { return std::max<std::int64_t>(m_shape[0], 1); }

    [[nodiscard]] Path tokenizerPath() const
    {
        if (m_spec.text.tokenizer.empty())
            throw badInput(
                "Text needs the model's tokenizer.json, and there is none beside the model "
                "or one folder up. Put it there, or name it as the tokenizer.");
        return m_spec.text.tokenizer;
    }

    /// The tokens of the text itself that fit a sample.
    [[nodiscard]] std::size_t roomFor(std::size_t usual) const
    {
        const std::size_t context =
            m_spec.text.context.value_or(m_shape[1] > 0 ? m_shape[1] : usual);
        if (m_shape[1] > 0 && std::cmp_greater(context, m_shape[1]))
            throw badInput("The context is ", context, " tokens, but the model takes ", m_shape[1],
                           '.');
        const std::size_t special = m_tokenizer.framed({}).size();
        if (context <= special)
            throw badInput("A context of ", countOf(context, "token"),
                           " leaves no room beside the tokenizer's own ", special, '.');
        return context - special;
    }

    void cutIntoWindows(const Job& job)
    {
        if (!m_spec.labels.empty())
            throw badInput("Running text has no classes, so it takes no labels.");
        std::string text;
        if (isPlainText(m_spec.path)) {
            text = readTextFile(m_spec.path);
        } else {
            std::vector<std::string> ofLabels;
            for (const TextRecord& record : readTextRecords(m_spec.path, ofLabels))
                text += record.text + "\n\n";
        }
        const std::size_t room = roomFor(usualWindow);
        const std::size_t wanted = m_spec.samples.value_or(SIZE_MAX);
        TokenIds ids;
        for (std::string_view left = trimmed(text).empty() ? std::string_view() : text;
             !left.empty() && ids.size() / room < wanted;) {
            job.report("Tokenizing", text.size() - left.size(), text.size());
            const std::size_t cut = safeCutIn(left, std::size_t{1} << 15U);
            std::ranges::copy(m_tokenizer.encode(left.substr(0, cut)), std::back_inserter(ids));
            left.remove_prefix(cut);
        }
        // What is left after the last whole window is dropped, unless it is all that there is.
        const std::size_t length = std::min(room, ids.size());
        for (std::size_t first = 0;
             length > 0 && first + length <= ids.size() && m_samples.size() < wanted;
             first += length)
            m_samples.push_back({concat("from token ", first),
                                 m_tokenizer.framed(std::span(ids).subspan(first, length))});
    }

    void tokenizeRecords(const Job& job)
    {
        std::vector<TextRecord> records = readTextRecords(m_spec.path, m_remarks);
        if (!m_spec.labels.empty()) {
            m_labels = readLabels(m_spec, records.size());
            if (m_labels.numbers.size() > records.size())
                throw badInput(shown(m_spec.labels), " has more than one label for each text.");
        } else if (!records.empty() && !records.front().label.empty()) {
            std::vector<std::string> names(records.size());
            std::ranges::transform(records, names.begin(), &TextRecord::label);
            m_labels = numberClasses(names, m_spec.classNames);
            remarkOnOrder(m_labels);
        }
        std::ranges::copy(m_labels.remarks, std::back_inserter(m_remarks));
        const std::size_t room = roomFor(m_tokenizer.limit().value_or(usualLongestSample));
        records.resize(std::min(records.size(), m_spec.samples.value_or(SIZE_MAX)));
        std::ranges::copy(remarksOnFirstSamples(m_labels.numbers, records.size()),
                          std::back_inserter(m_remarks));
        std::size_t shortened = 0;
        for (const auto& [line, text, label] : records) {
            job.report("Tokenizing", m_samples.size(), records.size());
            TokenIds ids = m_tokenizer.encode(text);
            shortened += ids.size() > room ? 1 : 0;
            ids.resize(std::min(ids.size(), room));
            m_samples.push_back({concat("line ", line), m_tokenizer.framed(ids)});
            if (m_samples.back().ids.empty())
                throw badInput("Line ", line, " of ", shown(m_spec.path), " gives no token.");
        }
        if (shortened > 0)
            m_remarks.push_back(concat(countOf(shortened, "text"), " of ",
                                       shown(m_spec.path.filename()), " had to be cut after ",
                                       countOf(room, "token"), '.'));
    }

    /// Shorter rows are padded on the right, and masked there.
    [[nodiscard]] Tensor valuesFor(const ValueInfo& input, const std::vector<const TokenIds*>& rows,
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
        for (const TokenIds* row : std::span(rows).first(shape.size() == 2 ? rows.size() : 1)) {
            for (std::size_t i = 0; i < length; ++i) {
                const bool isText = i < row->size();
                if (role == InputRole::Tokens)
                    values.push_back(isText ? (*row)[i] : m_tokenizer.padding());
                else if (role == InputRole::Positions)
                    values.push_back(static_cast<std::int64_t>(i));
                else
                    values.push_back(role == InputRole::Mask && isText ? 1 : 0);
            }
        }
        shape = shape.size() == 2 ? Shape{std::ssize(rows), static_cast<std::int64_t>(length)}
                                  : Shape{std::ssize(values)};
        return convert(Tensor::from(shape, values), input.dtype);
    }

    [[nodiscard]] Feed feedFrom(std::size_t first) const
    {
        Feed feed{.samples = std::min(batch(), m_samples.size() - first)};
        feed.padding = batch() - feed.samples;
        std::vector<const TokenIds*> rows;
        std::size_t length = std::max<std::int64_t>(m_shape[1], 0);
        for (std::size_t i = 0; i < batch(); ++i) {
            rows.push_back(&m_samples[first + (i % feed.samples)].ids);
            length = std::max(length, rows.back()->size());
        }
        for (std::size_t i = first; i < first + feed.samples; ++i) {
            feed.names.push_back(m_samples[i].name);
            if (hasLabels())
                feed.labels.push_back(m_labels.numbers[i]);
        }
        for (const ValueInfo& input : m_inputs)
            feed.inputs.push_back({input.name, valuesFor(input, rows, length)});
        return feed;
    }

    DataSpec m_spec;
    std::vector<ValueInfo> m_inputs;
    Shape m_shape; ///< Of the tokens, as the model declares it.
    Tokenizer m_tokenizer;
    std::vector<Sample> m_samples;
    Labels m_labels;
    std::vector<std::string> m_remarks;
};

} // namespace

std::shared_ptr<const SampleSource> openText(const DataSpec& spec,
                                             const std::vector<ValueInfo>& inputs, const Job& job)
{
    return std::make_shared<TextSource>(spec, inputs, job);
}

} // namespace quantscope
