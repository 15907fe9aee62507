#include "engine/metrics/class_scores.h"
#include "engine/metrics/metric.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <map>
#include <utility>

namespace quantscope {
namespace {

constexpr std::size_t classesShown = 5;

/// As a clause; empty if the output has a class of that number.
std::string whyNoClass(std::int64_t label, const std::string& output, std::size_t classes)
{
    if (label >= 0 && std::cmp_less(label, classes))
        return {};
    return concat("a label is ", label, ", but the output ", inQuotes(output),
                  " has the classes 0 to ", classes - 1, ", so the labels are probably wrong");
}

/// As a clause; empty if the labels fit.
std::string whyNotScorable(const std::string& name, const Tensor& expected, bool isScores,
                           const Feed& feed)
{
    if (!isScores)
        return concat("the output ", inQuotes(name), ", of shape ", toString(expected.shape()),
                      ", is not one row of class scores for each of ",
                      countOf(feed.labels.size(), "label"));
    const auto [lowest, highest] = std::ranges::minmax(feed.labels);
    return whyNoClass(lowest < 0 ? lowest : highest, name,
                      withoutPadding(expected, feed).size() / feed.labels.size());
}

/// The same for the labels as a whole.
std::string whyOtherClasses(const LabelFacts& labels, const std::string& output,
                            std::size_t classes)
{
    if (labels.listedClasses > 0 && labels.listedClasses != classes)
        return concat("the list of class names has ", countOf(labels.listedClasses, "name"),
                      ", but the output ", inQuotes(output), " has ", classes,
                      " classes, so labels that go by name are probably wrong. Give the list one "
                      "line for each class, and no title or blank line");
    const std::vector<std::string>& names = labels.namesInOrder;
    // Names after the last class shift no other, if no sample has them.
    if (names.empty() || (names.size() >= classes && std::cmp_less(labels.highest, classes)))
        return whyNoClass(labels.highest, output, classes);
    return concat("the data has ", names.size(), names.size() == 1 ? " class (" : " classes (",
                  listOf(names, 4), "), but the output ", inQuotes(output), " has ", classes,
                  ", so labels that go by their order are probably wrong. Add what is missing, or "
                  "give the model's class names");
}

/// Skill runs from 0, for the percentage that `chance` gets right, to 1. Too few answers to rule a
/// skilled model out prove nothing. Up to `mostInDoubt` counts too, if it may be luck.
bool isNearChance(const Answers& answers, double chance, double mostInDoubt)
{
    const auto skillOf = [chance](double percent) { return (percent - chance) / (100 - chance); };
    const double skill = skillOf(answers.percent(answers.floatRight));
    const auto [lower, upper] = confidenceInterval(answers.floatRight, answers.count);
    return chance < 100 && (skill <= 0.1 || (skill <= mostInDoubt && lower <= chance))
        && skillOf(upper) < 0.7;
}

/// How often each class is the label, and how often the float model's answer.
class ClassCounts {
public:
    void add(std::int64_t label, std::int64_t answer)
    {
        ++m_counts[label].labels;
        ++m_counts[answer].answers;
    }

    void merge(const ClassCounts& other)
    {
        for (const auto& [number, count] : other.m_counts) {
            m_counts[number].labels += count.labels;
            m_counts[number].answers += count.answers;
        }
    }

    /// The percentage that would be right with the labels shuffled, as in Cohen's kappa. Unset if
    /// most are the same, since shuffling then changes too little.
    [[nodiscard]] std::optional<double> rightIfShuffled(std::size_t total) const
    {
        const auto all = static_cast<double>(total);
        double share = 0;
        for (const auto& [number, count] : m_counts) {
            if (count.labels > 0.8 * all)
                return std::nullopt;
            share += count.labels * count.answers / (all * all);
        }
        return 100 * share;
    }

private:
    struct Count {
        double labels = 0;
        double answers = 0;
    };

    std::map<std::int64_t, Count> m_counts;
};

class Top1Metric final : public Metric {
public:
    explicit Top1Metric(const TaskSpec& task)
        : m_task(task)
    {
    }

    void add(const Observation& observation, std::span<SampleResult> samples) override
    {
        const Feed& feed = observation.feed;
        const Tensor& expected = observation.expected[m_task.lead];
        const Tensor& actual = observation.actual[m_task.lead];
        const bool hasLabels = !feed.labels.empty();
        const Tensor scores = withoutPadding(expected, feed);
        const std::size_t rows = rowsOfScores(scores, feed);
        m_hasClasses = holdsClassScores(scores, rows) && expected.shape() == actual.shape();
        if (hasLabels)
            m_obstacle =
                whyNotScorable(m_task.outputs[m_task.lead].name, expected, m_hasClasses, feed);
        if (!m_hasClasses)
            return;
        m_classes = scores.size() / rows;
        const ScoreRows floatRows = rowsOf(expected, feed);
        const ScoreRows quantizedRows = rowsOf(actual, feed);
        for (const std::size_t i : floatRows.counted()) {
            const std::int64_t before = floatRows.top(i);
            const std::int64_t after = quantizedRows.top(i);
            const bool wasRight = hasLabels && before == feed.labels[i];
            const bool isRight = hasLabels && after == feed.labels[i];
            const auto one = [](bool holds) { return static_cast<std::size_t>(holds); };
            m_answers.merge({1, one(before == after), one(wasRight), one(wasRight && !isRight),
                             one(isRight && !wasRight)});
            if (hasLabels)
                m_counts.add(feed.labels[i], before);
            if (before != after && rows % feed.samples == 0)
                samples[i * feed.samples / rows].changedShare +=
                    static_cast<double>(feed.samples) / static_cast<double>(rows);
            if (rows != feed.samples || m_task.kind != TaskKind::Classification)
                continue;
            samples[i].classes = {before, after};
            samples[i].label = hasLabels ? std::optional(feed.labels[i]) : std::nullopt;
            samples[i].classNames = {m_task.nameOf(before), m_task.nameOf(after),
                                     hasLabels ? m_task.nameOf(feed.labels[i]) : ""};
        }
    }

    void merge(const Metric& later) override
    {
        const auto& other = dynamic_cast<const Top1Metric&>(later);
        m_answers.merge(other.m_answers);
        m_counts.merge(other.m_counts);
        m_hasClasses = m_hasClasses && other.m_hasClasses;
        m_classes = std::max(m_classes, other.m_classes);
        m_obstacle = m_obstacle.empty() ? other.m_obstacle : m_obstacle;
    }

    void score(Comparison& result) const override
    {
        result.whyNoTop1 = m_obstacle;
        if (result.hasLabels && m_hasClasses && m_classes > 0) {
            if (std::string misfit =
                    whyOtherClasses(result.labels, m_task.outputs[m_task.lead].name, m_classes);
                !misfit.empty())
                result.whyNoTop1 = std::move(misfit);
        }
        if (m_hasClasses && m_answers.count > 0)
            result.answers = m_answers;
        if (result.whyNoTop1.empty() && result.answers && result.hasLabels)
            result.top1 = {m_answers.percent(m_answers.floatRight),
                           m_answers.percent(m_answers.quantizedRight()),
                           m_answers.broken >= m_answers.mended
                               ? m_answers.percent(m_answers.broken - m_answers.mended)
                               : -m_answers.percent(m_answers.mended - m_answers.broken)};
        else if (result.whyNoTop1.empty())
            result.whyNoTop1 = "the data has no labels";
        if (result.top1)
            result.doubtOfLabels = doubtOfLabels();
        if (!result.top1) {
            for (SampleResult& sample : result.worstSamples) {
                sample.label.reset();
                sample.classNames.back().clear();
            }
        }
        if (result.answers && m_task.kind == TaskKind::Classification)
            addDetails(result.top1, result.task);
    }

    [[nodiscard]] std::string describeAnswer(const Feed& feed,
                                             const std::vector<Tensor>& outputs) const override
    {
        const Tensor scores = withoutPadding(outputs[m_task.lead], feed);
        const std::size_t rows = rowsOfScores(scores, feed);
        if (m_task.kind != TaskKind::Classification || !holdsClassScores(scores, rows))
            return {};
        std::vector<std::string> best;
        for (const RankedClass& each : bestOf(outputs[m_task.lead], 3, feed))
            best.push_back(concat(each.name, ' ', formatFixed(100 * each.chance, 0), '%'));
        return concat("It answers ", listOf(best), '.');
    }

    void illustrate(const Observation& observation, SampleAnswer& answer) const override
    {
        const auto& [feed, expected, actual] = observation;
        const std::size_t rows = rowsOfScores(expected[m_task.lead], feed);
        if (m_task.kind != TaskKind::Classification || !m_hasClasses)
            return;
        if (rows > 1) {
            markRows(observation, answer);
            return;
        }
        answer.classes = {bestOf(expected[m_task.lead], classesShown, feed),
                          bestOf(actual[m_task.lead], classesShown, feed)};
        const auto& [before, after] = answer.classes;
        answer.change = answer.sample.changedShare > 0
            ? concat(before.front().name, " → ", after.front().name)
            : before.front().name;
    }

private:
    [[nodiscard]] ScoreRows rowsOf(const Tensor& scores, const Feed& feed) const
    {
        return {scores, feed, m_task.outputs[m_task.lead]};
    }

    /// A clause; empty unless the float model's top-1 is near chance.
    [[nodiscard]] std::string doubtOfLabels() const
    {
        const std::optional<double> shuffled = m_counts.rightIfShuffled(m_answers.count);
        std::string chance;
        if (isNearChance(m_answers, 100 / static_cast<double>(m_classes), 0.3))
            chance = concat(" for ", m_classes, " classes");
        else if (shuffled && isNearChance(m_answers, *shuffled, 0.2))
            chance = concat(", which is ", formatFixed(*shuffled, 2), "% with the labels shuffled");
        else
            return {};
        return concat("the float model's top-1 of ",
                      formatFixed(m_answers.percent(m_answers.floatRight), 2), "% is near chance",
                      chance, ", so the labels or the preprocessing are probably wrong");
    }

    /// The most likely classes of the first row.
    [[nodiscard]] std::vector<RankedClass> bestOf(const Tensor& scores, std::size_t count,
                                                  const Feed& feed) const
    {
        std::vector<double> chances = rowsOf(scores, feed).chances(0);
        std::vector<RankedClass> best;
        while (best.size() < std::min(count, chances.size())) {
            const auto top = std::ranges::max_element(chances);
            const std::int64_t number = top - chances.begin();
            best.push_back({m_task.classText(number), std::exchange(*top, -1),
                            !feed.labels.empty() && feed.labels.front() == number});
        }
        return best;
    }

    /// For a class at each token or step, as in tagging.
    void markRows(const Observation& observation, SampleAnswer& answer) const
    {
        const FloatAndQuantized<ScoreRows> rows{
            rowsOf(observation.expected[m_task.lead], observation.feed),
            rowsOf(observation.actual[m_task.lead], observation.feed)};
        for (const std::size_t i : rows[0].counted()) {
            const std::array tops{rows[0].top(i), rows[1].top(i)};
            for (std::size_t model = 0; model < tops.size(); ++model) {
                const std::string name = m_task.nameOf(tops.at(model));
                answer.tokens.at(model).push_back(
                    {' ' + (name.empty() ? concat(tops.at(model)) : name), tops[0] != tops[1]});
            }
        }
        answer.change =
            concat(m_answers.count - m_answers.same, " of ", m_answers.count, " answers changed");
    }

    void addDetails(const std::optional<Top1>& top1, TaskResult& task) const
    {
        if (top1)
            task.details = {{"top1_float", top1->floatModel}, {"top1_quantized", top1->quantized}};
        if (m_task.namedClasses > 0 && m_task.namedClasses != m_classes)
            task.note += concat(task.note.empty() ? "" : " ", "The list of class names has ",
                                countOf(m_task.namedClasses, "name"), " for ", m_classes,
                                " classes, so the names that are shown may be wrong.");
    }

    const TaskSpec& m_task;
    Answers m_answers;
    ClassCounts m_counts;
    std::size_t m_classes = 0;
    bool m_hasClasses = true;
    std::string m_obstacle; ///< To scoring against the labels.
};

} // namespace

std::unique_ptr<Metric> makeTop1Metric(const TaskSpec& task)
{
    return std::make_unique<Top1Metric>(task);
}

} // namespace quantscope
