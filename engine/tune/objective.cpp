#include "engine/tune/objective.h"

#include "engine/diagnose/trials.h"
#include "engine/metrics/evidence.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

using Pool = std::vector<const MeasuredRecipe*>;

double requireDrop(const Comparison& comparison)
{
    if (comparison.hasLabels && !comparison.top1)
        throw badInput("There is no top-1 drop to judge: ", comparison.whyNoTop1, '.');
    if (const std::optional<double> drop = dropOf(comparison))
        return *drop;
    throw badInput("There is no top-1 drop to judge: the model's first float output is not one row "
                   "of class scores for each sample. If it is, name the task 'classification'.");
}

bool meets(const Comparison& figures, const Goal& goal)
{
    if (goal.figure != Figure::Sqnr && goal.figure != Figure::Drop)
        return missedGoals(figures, {goal}).empty();
    // A search judges the samples whose shapes agree, and without labels the changed answers.
    const Sqnr sqnr = sqnrOf(figures);
    return sqnr.status != Sqnr::Status::NonFinite
        && goal.isMetBy(goal.figure == Figure::Sqnr ? sqnr.rank() : requireDrop(figures))
        && !damageBehind(goal, figures);
}

double cautiousDb(const Comparison& figures)
{
    return figures.cautiousSqnr().value_or(Sqnr()).rank();
}

/// Held-out windows are on the subject that the codes were fitted to. On another subject, the KL
/// divergence can be twice theirs.
bool isFittedToText(const MeasuredRecipe& point)
{
    return point.figures.task.figures.contains(Figure::Kl) && point.recipe.recover.fitting().any();
}

/// Keeps the points for which `holds`, unless there are none. Returns whether there are.
bool narrow(Pool& pool, const std::function<bool(const MeasuredRecipe&)>& holds)
{
    const auto fails = [&holds](const MeasuredRecipe* point) { return !holds(*point); };
    if (std::ranges::all_of(pool, fails))
        return false;
    std::erase_if(pool, fails);
    return true;
}

const MeasuredRecipe* highest(const Pool& pool,
                              const std::function<double(const MeasuredRecipe&)>& figure)
{
    return std::ranges::max(pool, {},
                            [&figure](const MeasuredRecipe* point) { return figure(*point); });
}

double smallnessOf(const MeasuredRecipe& point)
{
    return -static_cast<double>(point.bytes);
}

} // namespace

bool meetsDefaultSqnr(const Comparison& figures)
{
    return cautiousDb(figures) >= defaultMinSqnrDb;
}

double assumedSpeed(const MeasuredRecipe& point)
{
    if (point.recipe.form == Form::Storage && !point.roundsActivations)
        return 1;
    return point.speed.value_or(point.roundsActivations ? 2 : 1);
}

Objective::Objective(const SearchRequest& request)
    : m_request(request)
{
    for (const Goal& goal : request.goals) {
        if (goal.figure == Figure::Size)
            m_maxBytes = std::min(m_maxBytes.value_or(HUGE_VAL), goal.value);
        else if (goal.figure == Figure::Speed)
            m_minSpeed = std::max(m_minSpeed.value_or(0), goal.value);
        else
            m_quality.push_back(goal);
    }
}

bool Objective::hasGoalFor(Figure figure) const
{
    return std::ranges::count(m_request.goals, figure, &Goal::figure) > 0;
}

void Objective::requireJudgeable(const Comparison& figures) const
{
    if (hasGoalFor(Figure::Sqnr) && !figures.worstSqnr())
        throw badInput(infoOf(Figure::Sqnr).whyMissing(figures));
    for (const Goal& goal : m_quality) {
        if (goal.figure == Figure::Drop)
            requireDrop(figures);
        static_cast<void>(meets(figures, goal));
    }
}

bool Objective::meetsQualityGoals(const Comparison& figures) const
{
    return std::ranges::all_of(m_quality, [&figures](const Goal& goal) {
        return figures.samples > 0 && meets(figures, goal);
    });
}

bool Objective::isAccurate(const MeasuredRecipe& point) const
{
    const Comparison& figures = point.figures;
    const auto holdsWithMargin = [&](const Goal& goal) {
        if (goal.figure == Figure::Kl && isFittedToText(point))
            return goal.isMetBy(2 * figures.task.figures.at(Figure::Kl));
        return goal.figure != Figure::Sqnr || goal.isMetBy(cautiousDb(figures));
    };
    if (!m_quality.empty())
        return meetsQualityGoals(figures) && std::ranges::all_of(m_quality, holdsWithMargin);
    const auto [figure, limits] = leadingFigureOf(figures.task.kind);
    // The verdict forgives one change among few, but a search would seek that out.
    if (std::ranges::any_of(figures.task.checks, &Check::isLenient))
        return false;
    // Pictures are graded by their PSNR, which is higher than their SQNR.
    return figures.samples == 0
        || (gradeChecks(figures.task.checks).grade == Grade::Good
            && (figures.task.kind == TaskKind::Image || holdsWithMargin({figure, limits.good})));
}

bool Objective::fits(const MeasuredRecipe& point) const
{
    return static_cast<double>(point.bytes) <= m_maxBytes.value_or(HUGE_VAL);
}

bool Objective::meetsSizeAndSpeed(const MeasuredRecipe& point) const
{
    return fits(point) && assumedSpeed(point) >= m_minSpeed.value_or(0);
}

bool Objective::isReachedBy(const MeasuredRecipe& point) const
{
    if (m_request.goals.empty())
        return gradeQuality(point.figures).grade == Grade::Good;
    return meetsSizeAndSpeed(point) && meetsQualityGoals(point.figures);
}

double Objective::accuracyOf(const MeasuredRecipe& point) const
{
    const double loss = hasGoalFor(Figure::Sqnr) ? point.figures.loss : point.figures.taskLoss();
    return std::isfinite(loss) ? -10 * std::log10(std::max(loss, 1e-30)) : -1000;
}

double Objective::scoreOf(const MeasuredRecipe& point) const
{
    return accuracyOf(point) + (25 * std::log(assumedSpeed(point)));
}

Objective::Choice Objective::choose(Pool points) const
{
    const auto accuracy = std::bind_front(&Objective::accuracyOf, this);
    // A pinned choice may leave only slow models.
    if (!m_request.pins.form && !m_request.pins.activations)
        narrow(points, [](const MeasuredRecipe& point) { return assumedSpeed(point) >= 1; });
    if (!narrow(points, std::bind_front(&Objective::fits, this)))
        return {highest(points, smallnessOf),
                "No recipe is small enough, and this one is the smallest."};
    const bool isFastEnough = narrow(points, std::bind_front(&Objective::meetsSizeAndSpeed, this));
    if (isFastEnough && m_maxBytes && m_quality.empty() && m_request.preference == Preference::Size)
        return {highest(points, accuracy), "It is the most accurate recipe of that size."};
    const bool hasFastForm = assumedSpeed(*highest(points, assumedSpeed)) >= worthwhileSpeed;
    const bool isMet =
        narrow(points, [this](const MeasuredRecipe& point) { return isAccurate(point); })
        || (!m_quality.empty() && narrow(points, [this](const MeasuredRecipe& point) {
               return meetsQualityGoals(point.figures);
           }));
    if (!isFastEnough)
        return {highest(points, assumedSpeed),
                "No recipe is fast enough, and this one comes nearest.", true};
    if (isMet)
        return chooseAmongAccurate(std::move(points), hasFastForm);
    if (!m_quality.empty() || !valuesSpeed())
        return {highest(points, accuracy),
                concat("No recipe has ", describeGoals(m_quality),
                       ", and this one is the most accurate.")};
    // A decibel is now worth 10% of speed.
    const MeasuredRecipe* nearest = highest(points, [this](const MeasuredRecipe& point) {
        return accuracyOf(point) + (10 * std::log(assumedSpeed(point)));
    });
    return {nearest,
            concat("No recipe", m_maxBytes ? " of that size" : "",
                   " is surely good, and this one is the most accurate for its speed."),
            m_maxBytes && assumedSpeed(*nearest) >= worthwhileSpeed};
}

Objective::Choice Objective::chooseAmongAccurate(Pool points, bool hasFastForm) const
{
    const auto score = std::bind_front(&Objective::scoreOf, this);
    std::string goals = points.front()->figures.samples == 0 ? "that are safe without data"
                                                             : "with " + describeGoals(m_quality);
    const double fastest = assumedSpeed(*highest(points, assumedSpeed));
    if (m_request.preference == Preference::Speed && hasFastForm && fastest >= leastFastSpeed) {
        narrow(points, [fastest](const MeasuredRecipe& point) {
            return assumedSpeed(point) >= std::max(nearSpeed * fastest, leastFastSpeed);
        });
        return {highest(points, score),
                concat("Of the recipes ", goals,
                       ", it is the fastest, or about as fast and more accurate."),
                true};
    }
    if (m_maxBytes && m_quality.empty())
        return {highest(points, std::bind_front(&Objective::accuracyOf, this)),
                "No accurate recipe is much faster than float, so it is the most accurate of that "
                "size."};
    if (m_quality.empty() && points.front()->figures.samples > 0
        && narrow(points,
                  [](const MeasuredRecipe& point) { return meetsDefaultSqnr(point.figures); }))
        goals += concat(" and at least ", defaultMinSqnrDb, " dB");
    const double least = smallnessOf(*highest(points, smallnessOf));
    narrow(points,
           [least](const MeasuredRecipe& point) { return smallnessOf(point) >= nearSize * least; });
    return {highest(points, score),
            m_request.preference == Preference::Size
                ? concat("Of the recipes ", goals, ", it is the smallest.")
                : concat("Of the recipes ", goals,
                         ", none is much faster than float here, so it is the smallest.")};
}

std::optional<std::string> whyUncertain(const MeasuredRecipe& point)
{
    const Comparison& figures = point.figures;
    constexpr std::size_t fewestSamples = 8;
    const std::string held =
        concat("It was judged by ", countOf(figures.samples, "held-out sample"),
               ", which is too little data to tell ");
    if (figures.task.kind == TaskKind::Classification && figures.answers
        && figures.answers->count < enoughAnswers)
        return concat(held, "how many answers will change. About ", enoughAnswers, " would do.");
    // Each of a language model's samples has many answers.
    const bool isFew =
        figures.samples < (figures.task.kind == TaskKind::Language ? 2 : fewestSamples);
    if (isFew || figures.isErratic())
        return held + "how it will do on other inputs. Give more samples, from several sources.";
    if (isFittedToText(point))
        return "Its codes are fitted to this text. On other subjects, the KL divergence can be "
               "twice as high.";
    return std::nullopt;
}

} // namespace quantscope
