#include "engine/metrics/generation_metric.h"

#include "engine/metrics/token_odds.h"
#include "engine/metrics/word_errors.h"
#include "engine/tensor/tensor_ops.h"

namespace quantscope {
namespace {

using TokenList = std::vector<std::int64_t>;

/// Without a tokenizer, the numbers of the tokens stand for words.
std::string textOfAnswer(const TaskSpec& task, const TokenList& tokens)
{
    if (const std::optional<std::string> text = task.decode ? task.decode(tokens) : std::nullopt)
        return std::string(trimmed(*text));
    std::string numbers;
    for (const std::int64_t token : tokens)
        numbers += concat(numbers.empty() ? "" : " ", token);
    return numbers;
}

class GenerationMetric final : public Metric {
public:
    explicit GenerationMetric(const TaskSpec& task)
        : m_task(task)
    {
    }

    void add(const Observation& observation, std::span<SampleResult> samples) override
    {
        const auto& [feed, expected, actual] = observation;
        if (expected[0].shape() != actual[0].shape())
            return;
        const std::size_t words = expected[0].shape().back();
        const std::size_t rows = expected[0].size() / words;
        // The model has no say in the tokens of the prompt.
        for (std::size_t row = std::min(m_task.promptLength, rows) - 1; row < rows; ++row) {
            const TokenOdds before(expected[0].values<float>().subspan(row * words, words));
            const TokenOdds after(actual[0].values<float>().subspan(row * words, words));
            ++m_tokens;
            m_sameTop += before.top == after.top ? 1 : 0;
            m_divergence += before.divergenceOf(after);
        }
        const FloatAndQuantized<TokenList> answers{toVector<std::int64_t>(expected[1]),
                                                   toVector<std::int64_t>(actual[1])};
        ++m_answers;
        m_sameAnswers += answers[0] == answers[1] ? 1 : 0;
        const WordErrorCount errors =
            m_words.add(feed, textOfAnswer(m_task, answers[0]), textOfAnswer(m_task, answers[1]));
        samples.front().changedShare = errors.percent() / 100;
        samples.front().texts = pairAnswers(m_task, feed, answers);
    }

    void merge(const Metric& later) override
    {
        const auto& other = dynamic_cast<const GenerationMetric&>(later);
        m_tokens += other.m_tokens;
        m_sameTop += other.m_sameTop;
        m_divergence += other.m_divergence;
        m_answers += other.m_answers;
        m_sameAnswers += other.m_sameAnswers;
        m_words.merge(other.m_words);
    }

    void score(Comparison& result) const override
    {
        if (m_tokens == 0)
            return;
        const double kl = std::max(m_divergence / static_cast<double>(m_tokens), 0.0);
        const double same = percentOf(m_sameAnswers, m_answers);
        const double agreement = percentOf(m_sameTop, m_tokens);
        TaskResult& task = result.task;
        task.details = {{"kl", kl}, {"same_outputs", same}, {"top_token_agreement", agreement}};
        task.lowerAgreement(agreement);
        task.loss = task.figures[Figure::Kl] = kl;
        task.figures[Figure::SameOutputs] = same;
        task.checks.push_back(
            {.grade = leadingFigureOf(TaskKind::Generation).second.gradeOf(kl),
             .sentence = concat("The KL divergence is ", formatBrief(kl), ", and ", m_sameAnswers,
                                " of ", countOf(m_answers, "output"),
                                m_sameAnswers == 1 ? " is" : " are", " the float model's."),
             .isLeading = true});
        // One undecided token changes the words after it, so more may differ than between steps
        // that are decoded each by itself.
        if (m_task.hearsSpeech)
            m_words.score(task, {.good = 10, .fair = 25});
        task.headline = "KL " + formatBrief(kl);
    }

    [[nodiscard]] std::string describeAnswer(const Feed& /*feed*/,
                                             const std::vector<Tensor>& outputs) const override
    {
        return concat("It answers ",
                      inQuotes(textOfAnswer(m_task, toVector<std::int64_t>(outputs[1]))), '.');
    }

    void illustrate(const Observation& /*observation*/, SampleAnswer& answer) const override
    {
        const WordErrorCount& errors = m_words.againstFloat();
        answer.change = m_sameAnswers == m_answers
            ? "the same text"
            : concat(countOf(errors.errors, "word"), " of ", errors.words, " changed");
    }

private:
    const TaskSpec& m_task;
    std::size_t m_tokens = 0;
    std::size_t m_sameTop = 0;
    double m_divergence = 0;
    std::size_t m_answers = 0;
    std::size_t m_sameAnswers = 0;
    WordErrorTally m_words;
};

} // namespace

std::unique_ptr<Metric> makeGenerationMetric(const TaskSpec& task)
{
    return std::make_unique<GenerationMetric>(task);
}

TextPair pairAnswers(const TaskSpec& task, const Feed& feed,
                     const FloatAndQuantized<std::vector<std::int64_t>>& answers)
{
    TextPair pair = pairTexts(feed, textOfAnswer(task, answers[0]), textOfAnswer(task, answers[1]));
    const auto [before, after] = std::ranges::mismatch(answers[0], answers[1]);
    if (before == answers[0].end() || after == answers[1].end())
        return pair;
    const auto nameOfToken = [&task](std::int64_t token) {
        const std::string text = task.tokenText ? task.tokenText(token) : "";
        if (text.empty())
            return concat("token ", token);
        return inQuotes(trimmed(text).empty() ? text : trimmed(text));
    };
    pair.parting = concat("They part at token ", before - answers[0].begin() + 1, ", where ",
                          nameOfToken(*before), " became ", nameOfToken(*after), '.');
    return pair;
}

} // namespace quantscope
