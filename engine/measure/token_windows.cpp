#include "engine/measure/token_windows.h"

#include "engine/data/sample_draw.h"
#include "engine/data/text/text_records.h"
#include "engine/data/text/unicode.h"
#include "engine/data/text_samples.h"
#include "engine/model/gguf_weights.h"
#include "engine/model/model.h"
#include "engine/runtime/llama_vocabulary.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Half of it is enough for most tokens to have their context, and its logits stay small.
constexpr std::size_t usualContext = 256;
constexpr std::size_t shortestWindow = 4;

/// llama.cpp tokenizes this much in seconds, and a CPU takes hours to run it.
constexpr std::size_t mostTextBytes = 4'000'000;
constexpr std::size_t stretchesOfLongText = 128;

std::string thinnedText(std::string_view text)
{
    std::string kept;
    for (std::size_t i = 0; i < stretchesOfLongText; ++i) {
        const std::string_view rest =
            text.substr(characterStart(text, i * (text.size() / stretchesOfLongText)));
        kept.append(rest.substr(0, characterStart(rest, mostTextBytes / stretchesOfLongText))) +=
            '\n';
    }
    return kept;
}

std::size_t contextFor(const DataSpec& spec)
{
    const auto longest = static_cast<std::size_t>(
        std::clamp(spec.model->gguf()->setting("context_length").value_or(1e9), 0.0, 1e9));
    const std::size_t context = spec.text.context.value_or(std::min(usualContext, longest));
    if (context < shortestWindow || context > longest)
        throw badInput("The context is ", countOf(context, "token"), ", but the model takes from ",
                       shortestWindow, " to ", longest, '.');
    return context;
}

class TokenWindows final : public SampleSource {
public:
    TokenWindows(const DataSpec& spec, const Job& job)
        : m_path(spec.path)
        , m_length(contextFor(spec))
    {
        std::string text = runningTextOf(spec.path, m_remarks);
        if (text.size() > mostTextBytes) {
            m_remarks.push_back(concat("Of ", shown(spec.path), ", only ",
                                       formatBytes(mostTextBytes),
                                       " are read, from places all through it."));
            text = thinnedText(text);
        }
        job.report("Tokenizing");
        const LlamaVocabulary vocabulary(spec.model->path(), job);
        m_tokens = vocabulary.encode(text);
        m_start = vocabulary.start();
        m_length = std::min(m_length, m_tokens.size());
        if (m_length < shortestWindow || trimmed(text).empty())
            throw badInput(shown(spec.path), " holds too little text: ", countOf(m_length, "token"),
                           '.');
        m_windows = drawnPlaces(spec.samples.value_or(SIZE_MAX), m_tokens.size() / m_length);
    }

    [[nodiscard]] std::size_t sampleCount() const override { return m_windows.size(); }
    [[nodiscard]] std::size_t feedCount() const override { return m_windows.size(); }
    [[nodiscard]] bool hasLabels() const override { return false; }
    [[nodiscard]] std::vector<std::string> remarks() const override { return m_remarks; }
    [[nodiscard]] std::vector<Path> paths() const override { return {m_path}; }

    [[nodiscard]] Reader read() const override
    {
        return [this, place = std::size_t{0}]() mutable {
            const std::size_t first = m_windows.at(place++) * m_length;
            const std::span window = std::span(m_tokens).subspan(first, m_length);
            const auto middle = window.begin() + (std::ssize(window) / 2);
            std::vector<std::int64_t> prefix(window.begin(), middle);
            const std::vector<std::int64_t> scored(middle, window.end());
            prefix.front() = m_start.value_or(prefix.front());
            return Feed{
                .inputs = {{prefixName, Tensor::from({1, std::ssize(prefix)}, prefix)},
                           {scoredTokensName, Tensor::from({1, std::ssize(scored)}, scored)}},
                .names = {concat("from token ", first)}};
        };
    }

private:
    Path m_path;
    std::size_t m_length;
    std::vector<std::int64_t> m_tokens;
    std::optional<std::int64_t> m_start;
    std::vector<std::size_t> m_windows;
    std::vector<std::string> m_remarks;
};

} // namespace

std::shared_ptr<const SampleSource> openTokenWindows(const DataSpec& spec, const Job& job)
{
    if (!isTextFile(spec.path))
        throw badInput("A GGUF model reads text, and ", shown(spec.path),
                       " is no .txt, .jsonl, .csv or .tsv file.");
    if (!spec.labels.empty())
        throw badInput("Running text has no classes, so it takes no labels.");
    return std::make_shared<TokenWindows>(spec, job);
}

Tensor wholeWindowOf(const Feed& feed)
{
    return concatenate({feed.inputs.front().tensor, feed.inputs.back().tensor}, 1);
}

} // namespace quantscope
