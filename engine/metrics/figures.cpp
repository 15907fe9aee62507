#include "engine/metrics/figures.h"

#include "engine/base/choice.h"
#include "engine/metrics/comparison.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

template <Figure figure>
std::optional<double> readFromTask(const Comparison& comparison)
{
    const FigureValues& figures = comparison.task.figures;
    return figures.contains(figure) ? std::optional(figures.at(figure)) : std::nullopt;
}

/// Returns the cosine of an embedding, or else of the worst output.
std::optional<double> readCosine(const Comparison& comparison)
{
    std::optional<double> least;
    for (const auto& [name, agreement] : comparison.outputs) {
        if (!agreement.isConstant())
            least = std::min(least.value_or(1), agreement.cosine().value_or(0));
    }
    const std::optional<double> own = readFromTask<Figure::Cosine>(comparison);
    return own ? own : least;
}

std::string namingTheTask(const Comparison& comparison)
{
    const TaskResult& task = comparison.task;
    return concat("the task is ", inQuotes(nameOf(task.kind)), '.', task.note.empty() ? "" : " ",
                  task.note);
}

constexpr std::array figureTable{
    FigureInfo{.figure = Figure::Sqnr,
               .key = "sqnr_db",
               .label = "SQNR",
               .article = "an",
               .unit = "dB",
               .decimals = 1,
               .greatest = 200,
               .flag = "--min-sqnr",
               .flagValue = "DB",
               .meaning = "The least SQNR of any output",
               .limits = {.good = 30, .fair = 20},
               .read =
                   [](const Comparison& comparison) {
                       const std::optional<Sqnr> worst = comparison.worstSqnr();
                       return worst ? std::optional(worst->rank()) : std::nullopt;
                   },
               .whyMissing =
                   [](const Comparison& /*comparison*/) {
                       return std::string(
                           "There is no SQNR to judge: the model has no float output that "
                           "depends on its inputs. Set a goal for the agreement of its answers.");
                   }},
    FigureInfo{
        .figure = Figure::Drop,
        .key = "drop",
        .label = "top-1 drop",
        .unit = "points",
        .isHigherBetter = false,
        .flag = "--max-drop",
        .flagValue = "POINTS",
        .meaning =
            "The greatest drop in top-1; in a search without labels, the share of changed answers",
        .limits = {.good = 1, .fair = 3},
        .read =
            [](const Comparison& comparison) {
                return comparison.top1 && comparison.doubtOfLabels.empty()
                    ? std::optional(comparison.top1->drop)
                    : std::nullopt;
            },
        .whyMissing =
            [](const Comparison& comparison) {
                return comparison.top1
                    ? concat("No top-1 drop can be judged: ", comparison.doubtOfLabels, '.')
                    : concat("There is no top-1 drop to judge: ", comparison.whyNoTop1, '.');
            }},
    FigureInfo{.figure = Figure::Size,
               .key = "bytes",
               .label = "size",
               .unit = "MB",
               .unitSize = 1e6,
               .decimals = 3,
               .greatest = 1e6,
               .isHigherBetter = false,
               .flag = "--max-size",
               .flagValue = "SIZE",
               .meaning = "The greatest size of the exported model, in bytes or as in 2MB"},
    FigureInfo{.figure = Figure::Agreement,
               .key = "agreement",
               .label = "agreement",
               .article = "an",
               .unit = "%",
               .flag = "--min-agreement",
               .flagValue = "PERCENT",
               .meaning =
                   "The least share of answers, tags, top tokens, pixels or boxes that are kept",
               .limits = {.good = 96, .fair = 90},
               .read = readFromTask<Figure::Agreement>,
               .whyMissing =
                   [](const Comparison& comparison) {
                       return "There are no answers whose agreement could be judged: "
                           + namingTheTask(comparison);
                   }},
    FigureInfo{
        .figure = Figure::Cosine,
        .key = "cosine",
        .label = "cosine",
        .decimals = 6,
        .greatest = 1,
        .flag = "--min-cosine",
        .flagValue = "X",
        .meaning = "The least mean cosine of the embeddings",
        .limits = {.good = 0.995, .fair = 0.98},
        .read = readCosine,
        .whyMissing =
            [](const Comparison& /*comparison*/) {
                return std::string(
                    "There is no cosine to judge: the model has no float output that varies.");
            }},
    FigureInfo{.figure = Figure::Kl,
               .key = "kl",
               .label = "KL divergence",
               .decimals = 6,
               .isHigherBetter = false,
               .flag = "--max-kl",
               .flagValue = "X",
               .meaning = "The greatest KL divergence of a language model",
               .limits = {.good = 0.05, .fair = 0.3},
               .read = readFromTask<Figure::Kl>,
               .whyMissing =
                   [](const Comparison& comparison) {
                       return "Only a language model has a KL divergence to judge, and "
                           + namingTheTask(comparison);
                   }},
    FigureInfo{.figure = Figure::WordErrorRate,
               .key = "word_error_rate",
               .label = "word error rate",
               .unit = "%",
               .isHigherBetter = false,
               .flag = "--max-wer",
               .flagValue = "PERCENT",
               .meaning = "The greatest word error rate against the float model's text",
               // As many words may change as a classifier's answers may.
               .limits = {.good = 4, .fair = 10},
               .read = readFromTask<Figure::WordErrorRate>,
               .whyMissing =
                   [](const Comparison& comparison) {
                       return "Only a model whose answer is text has a word error rate, and "
                           + namingTheTask(comparison);
                   }},
    FigureInfo{.figure = Figure::SameOutputs,
               .key = "same_outputs",
               .label = "share of identical outputs",
               .unit = "%",
               .decimals = 1,
               .flag = "--min-same-outputs",
               .flagValue = "PERCENT",
               .meaning = "The least share of generated outputs that are the float model's",
               .limits = {.good = 75, .fair = 50},
               .read = readFromTask<Figure::SameOutputs>,
               .whyMissing =
                   [](const Comparison& comparison) {
                       return "Only an encoder-decoder model has generated outputs to judge, and "
                           + namingTheTask(comparison);
                   }},
    FigureInfo{.figure = Figure::Speed,
               .key = "speed",
               .label = "speed",
               .unit = "times float's",
               .flag = "--min-speedup",
               .flagValue = "X",
               .meaning = "The least speed, as a multiple of float's",
               .limits = {.good = 1.5}},
};
static_assert(std::ranges::is_sorted(figureTable, {}, &FigureInfo::figure));

std::string withUnit(const std::string& number, const FigureInfo& info)
{
    return concat(number, info.unit.empty() || info.unit == "%" ? "" : " ", info.unit);
}

} // namespace

std::string_view nameOf(Grade grade)
{
    return std::array{"good", "fair", "poor"}.at(static_cast<std::size_t>(grade));
}

Grade Limits::gradeOf(double value) const
{
    const auto reaches = [&](double limit) {
        return good > fair ? value >= limit : value <= limit;
    };
    if (reaches(good))
        return Grade::Good;
    return reaches(fair) ? Grade::Fair : Grade::Poor;
}

std::span<const FigureInfo> allFigures()
{
    return figureTable;
}

const FigureInfo& infoOf(Figure figure)
{
    return figureTable.at(static_cast<std::size_t>(figure));
}

Figure parseFigure(std::string_view key)
{
    std::array<std::string_view, figureTable.size()> keys;
    std::ranges::transform(figureTable, keys.begin(), &FigureInfo::key);
    return parseChoice<Figure>(key, keys, "figure");
}

FigureValues figuresOf(const Comparison& comparison)
{
    FigureValues figures;
    for (const FigureInfo& info : figureTable) {
        if (const double value = info.isOfQuality() ? info.read(comparison).value_or(NAN) : NAN;
            !std::isnan(value))
            figures[info.figure] = std::isinf(value) ? std::copysign(endlessFigure, value) : value;
    }
    return figures;
}

std::string describe(Figure figure, double value)
{
    if (figure == Figure::Size)
        return formatBytes(static_cast<std::uint64_t>(value));
    if (figure == Figure::Sqnr && std::abs(value) >= endlessFigure)
        return value > 0 ? "exact" : "broken";
    const std::string number = formatFixed(value, infoOf(figure).decimals);
    return figure == Figure::Speed ? number + "×" : withUnit(number, infoOf(figure));
}

bool Goal::isMetBy(double measured) const
{
    return infoOf(figure).isHigherBetter ? measured >= value : measured <= value;
}

std::string describe(const Goal& goal)
{
    const FigureInfo& info = infoOf(goal.figure);
    return concat(info.article, ' ', info.label,
                  info.isHigherBetter ? " of at least " : " of at most ",
                  goal.figure == Figure::Size ? describe(goal.figure, goal.value)
                                              : withUnit(concat(goal.value), info));
}

std::string describeGoals(const std::vector<Goal>& goals)
{
    std::string text;
    for (const Goal& goal : goals)
        text += (text.empty() ? "" : " and ") + describe(goal);
    return text.empty() ? "a good verdict" : text;
}

} // namespace quantscope
