#include "engine/metrics/evidence.h"
#include "engine/metrics/metric.h"
#include "engine/metrics/token_mask.h"
#include "engine/metrics/token_odds.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace quantscope {
namespace {

/// Among thousands of tokens, a sound model has a few that narrowly lose every time. So a top token
/// counts as lost only if it was likely, and keeps less than a quarter of its probability.
bool losesTopToken(const TokenOdds& before, const TokenOdds& after)
{
    constexpr double likely = 0.25;
    const double was = std::exp(before.logOf(before.top));
    return after.top != before.top && was > likely && 4 * std::exp(after.logOf(before.top)) < was;
}

class LanguageMetric final : public Metric {
public:
    explicit LanguageMetric(const TaskSpec& task)
        : m_task(task)
    {
    }

    void add(const Observation& observation, std::span<SampleResult> samples) override
    {
        const Feed& feed = observation.feed;
        const Tensor expected =
            convert(withoutPadding(observation.expected[m_task.lead], feed), DType::Float32);
        const Tensor actual =
            convert(withoutPadding(observation.actual[m_task.lead], feed), DType::Float32);
        if (expected.shape() != actual.shape() || expected.size() == 0)
            return;
        const std::size_t vocabulary = expected.shape().back();
        const std::size_t length = expected.rank() == 3 ? expected.shape()[1] : 1;
        const std::vector<bool> isText =
            textPositions(feed, expected.size() / (length * vocabulary), length);
        const Tensor* tokens = findInput(feed.inputs, InputRole::Tokens);
        const bool knowsNext = m_task.isCausal && tokens != nullptr
            && std::cmp_equal(tokens->shape()[1], length) && tokens->size() >= isText.size();
        const std::vector<std::int64_t> ids =
            knowsNext ? toVector<std::int64_t>(*tokens) : std::vector<std::int64_t>();
        for (std::size_t i = 0; i < isText.size(); ++i) {
            if (!isText[i])
                continue;
            const TokenOdds before(expected.values<float>().subspan(i * vocabulary, vocabulary));
            const TokenOdds after(actual.values<float>().subspan(i * vocabulary, vocabulary));
            ++m_positions;
            m_sameTop += before.top == after.top ? 1 : 0;
            if (before.top != after.top && i / length < samples.size())
                samples[i / length].changedShare += 1 / static_cast<double>(length);
            m_tokens.add(static_cast<std::int64_t>(before.top), !losesTopToken(before, after));
            m_divergence += before.divergenceOf(after);
            if (!knowsNext || (i + 1) % length == 0 || !isText[i + 1] || ids[i + 1] < 0
                || std::cmp_greater_equal(ids[i + 1], vocabulary))
                continue;
            ++m_predictions;
            m_surprise[0] -= before.logOf(ids[i + 1]);
            m_surprise[1] -= after.logOf(ids[i + 1]);
        }
    }

    void merge(const Metric& later) override
    {
        const auto& other = dynamic_cast<const LanguageMetric&>(later);
        m_positions += other.m_positions;
        m_sameTop += other.m_sameTop;
        m_divergence += other.m_divergence;
        m_tokens.merge(other.m_tokens);
        m_predictions += other.m_predictions;
        m_surprise = {m_surprise[0] + other.m_surprise[0], m_surprise[1] + other.m_surprise[1]};
    }

    void score(Comparison& result) const override
    {
        if (m_positions == 0)
            return;
        const double kl = std::max(m_divergence / static_cast<double>(m_positions), 0.0);
        const double agreement = percentOf(m_sameTop, m_positions);
        TaskResult& task = result.task;
        task.details = {{"kl", kl}, {"top_token_agreement", agreement}};
        task.headline = "KL " + formatBrief(kl);
        task.lowerAgreement(agreement);
        task.loss = task.figures[Figure::Kl] = kl;
        std::string reason =
            concat("The KL divergence is ", formatBrief(kl), ", and ", formatFixed(agreement, 1),
                   "% of the top tokens are the float model's.");
        if (m_predictions > 0) {
            const double before = std::exp(m_surprise[0] / m_predictions);
            const double after = std::exp(m_surprise[1] / m_predictions);
            task.details.insert(task.details.end(),
                                {{"perplexity_float", before}, {"perplexity_quantized", after}});
            reason += concat(" Perplexity goes from ", formatFixed(before, 2), " to ",
                             formatFixed(after, 2), '.');
        }
        task.checks.push_back({.grade = infoOf(Figure::Kl).limits.gradeOf(kl),
                               .sentence = reason,
                               .isLeading = true});
        m_tokens.addChecks("top tokens", std::bind_front(&LanguageMetric::tokenName, this),
                           task.checks);
    }

    [[nodiscard]] std::string describeAnswer(const Feed& feed,
                                             const std::vector<Tensor>& outputs) const override
    {
        const Tensor logits = convert(samplePart(outputs[m_task.lead], feed, 0), DType::Float32);
        if (!m_task.isCausal || logits.size() == 0)
            return {};
        const std::size_t vocabulary = logits.shape().back();
        const std::vector<bool> isText = textPositions(feed, 1, logits.size() / vocabulary);
        const std::size_t last = std::max<std::ptrdiff_t>(std::ranges::count(isText, true), 1) - 1;
        const TokenOdds odds(logits.values<float>().subspan(last * vocabulary, vocabulary));
        return concat("It would go on with ", tokenName(static_cast<std::int64_t>(odds.top)),
                      ", at ", formatFixed(100 * std::exp(odds.logOf(odds.top)), 0), "%.");
    }

    void illustrate(const Observation& observation, SampleAnswer& answer) const override
    {
        if (m_positions == 0)
            return;
        const FloatAndQuantized<Tensor> logits{
            convert(observation.expected[m_task.lead], DType::Float32),
            convert(observation.actual[m_task.lead], DType::Float32)};
        const std::size_t vocabulary = logits[0].shape().back();
        const std::vector<bool> isText =
            textPositions(observation.feed, 1, logits[0].size() / vocabulary);
        for (std::size_t i = 0; i < isText.size(); ++i) {
            const auto topOf = [&](const Tensor& all) {
                const std::span<const float> row =
                    all.values<float>().subspan(i * vocabulary, vocabulary);
                return std::ranges::max_element(row) - row.begin();
            };
            const std::array tops{topOf(logits[0]), topOf(logits[1])};
            for (std::size_t model = 0; isText[i] && model < tops.size(); ++model) {
                const std::string text = m_task.nameOf(tops.at(model));
                answer.tokens.at(model).push_back(
                    {text.empty() ? concat(' ', tops.at(model)) : text, tops[0] != tops[1]});
            }
        }
        answer.change = concat(m_positions - m_sameTop, " of ", m_positions, " top tokens changed");
    }

private:
    [[nodiscard]] std::string tokenName(std::int64_t id) const
    {
        const std::string text = m_task.nameOf(id);
        return text.empty() ? concat("token ", id) : inQuotes(text);
    }

    const TaskSpec& m_task;
    std::size_t m_positions = 0;
    std::size_t m_sameTop = 0;
    ClassTally m_tokens;
    double m_divergence = 0;
    double m_predictions = 0;           ///< The positions whose next token is known.
    std::array<double, 2> m_surprise{}; ///< At those tokens, in float and quantized.
};

} // namespace

std::unique_ptr<Metric> makeLanguageMetric(const TaskSpec& task)
{
    return std::make_unique<LanguageMetric>(task);
}

} // namespace quantscope
