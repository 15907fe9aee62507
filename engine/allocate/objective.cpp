#include "engine/allocate/objective.h"

#include "engine/metrics/evidence.h"
#include "engine/plan/target_profile.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

/// A decibel is worth 1% of speed or 4% of size, until there is so little noise that nobody would
/// pay for less. On the arena, that keeps the speed of other tools' files, which is what people
/// quantize for.
constexpr Objective::Rates forSpeed{.accuracy = 1, .speed = 100, .size = 25, .ampleDb = 38};
/// Accuracy and speed only break ties.
constexpr Objective::Rates forSize{.accuracy = 0.01, .speed = 5, .size = 100, .ampleDb = 38};
constexpr Objective::Rates forAccuracy{
    .accuracy = 1, .speed = 0.1, .size = 0, .ampleDb = endlessFigure};
/// Of two types of one size, the faster is taken unless it does about a twentieth more harm.
constexpr Objective::Rates forGgufOfSize{
    .accuracy = 1, .speed = 5, .size = 0, .ampleDb = endlessFigure};
/// Where no recipe is good, a decibel is worth 10% of speed.
constexpr double speedRateWhenPoor = 10;

/// A gain in speed up to this may be gone on the next CPU, and counts for nothing.
constexpr double levelSpeed = 1.15;

/// Where little speed is gained, nothing makes up for noisy outputs, even if the task forgives
/// them. A search without a goal then wants this SQNR too.
constexpr double worthwhileSpeed = 1.25;
constexpr double leastDbWhenSlow = 31;

/// Counted answers cannot be predicted, so these stand in until a run has shown better: the SQNR at
/// which the arena's classifiers, and the single tokens of its embeddings, become good.
constexpr double usualDbOfAnswers = 27;
constexpr double usualDbOfEmbeddings = 20;
constexpr double stepDb = 3;

/// It puts the verdict's limit for a good KL divergence where that for a good SQNR is.
constexpr double klOffsetDb = 17;

/// The KL divergence of a few generated answers is this far from that of others, by chance.
constexpr double chanceInGeneration = 1.2;

double decibelsOf(double loss)
{
    return std::isfinite(loss) ? -10 * std::log10(std::max(loss, 1e-30)) : -endlessFigure;
}

double marginFor(const Goal& goal, const Noise& noise)
{
    const double sqnr =
        decibelsOf(std::ranges::max(std::span(noise.measures).first(Sensitivity::outputMeasures)));
    switch (goal.figure) {
    case Figure::Sqnr:
        return sqnr - goal.value;
    case Figure::Kl:
        return decibelsOf(noise.ofTask()) - decibelsOf(goal.value);
    case Figure::Cosine:
        return std::min(decibelsOf(noise.ofTask()) - decibelsOf(1 - goal.value),
                        sqnr - usualDbOfEmbeddings);
    default:
        return sqnr - usualDbOfAnswers;
    }
}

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
    return point.figures.task.kind == TaskKind::Language && point.recipe.recover.fitting().any();
}

} // namespace

Objective::Objective(const SearchRequest& request, Target target)
    : m_request(request)
    // What 8 bits gain on an NPU cannot be measured here, so it makes up for nothing.
    , m_worthwhileSpeed(profileOf(target).isAllInteger() ? HUGE_VAL : worthwhileSpeed)
    , m_isForGguf(profileOf(target).isForGguf)
{
    for (const Goal& goal : request.goals) {
        if (goal.figure == Figure::Size)
            m_maxBytes = std::min(m_maxBytes.value_or(HUGE_VAL), goal.value);
        else if (goal.figure == Figure::Speed)
            m_minSpeed = std::max(m_minSpeed.value_or(0), goal.value);
        else
            m_quality.push_back(goal);
    }
    // People choose a GGUF file by the memory that they have, and its speed follows its size.
    if (m_isForGguf && m_maxBytes && m_quality.empty())
        m_request.preference = Preference::Size;
    if (m_isForGguf && wantsBestOfSize())
        m_rates = forGgufOfSize;
    else if (request.preference == Preference::Size)
        m_rates = wantsBestOfSize() ? forAccuracy : forSize;
    else if (m_maxBytes)
        m_rates = {forSpeed.accuracy, forSpeed.speed, 0, forAccuracy.ampleDb};
    else
        m_rates = forSpeed;
}

bool Objective::wantsBestOfSize() const
{
    return m_request.preference == Preference::Size && m_maxBytes && m_quality.empty();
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
        if (goal.figure == Figure::Kl && figures.task.kind == TaskKind::Generation)
            return goal.isMetBy(chanceInGeneration * figures.task.figures.at(Figure::Kl));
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

bool Objective::isReachedBy(const MeasuredRecipe& point) const
{
    if (m_request.goals.empty())
        return gradeQuality(point.figures).grade == Grade::Good;
    return fits({.bytes = static_cast<double>(point.bytes)})
        && point.speed.value_or(1) >= m_minSpeed.value_or(0) && meetsQualityGoals(point.figures);
}

Standing Objective::standingOf(Noise noise, TaskKind task, double bytes, double speed) const
{
    const bool isByKl = isGradedByKl(task);
    if (!isByKl && task != TaskKind::Embedding)
        noise.measures.front() = std::max(noise.measures.front(), noise.ofTask());
    Standing standing{bytes, speed,
                      isByKl ? decibelsOf(noise.ofTask()) + klOffsetDb
                             : decibelsOf(noise.ofOutputs()),
                      endlessFigure};
    std::vector<Goal> goals = m_quality;
    if (goals.empty() && !wantsBestOfSize()) {
        const auto [figure, limits] = leadingFigureOf(task);
        goals.push_back({figure, limits.good});
        if (speed < m_worthwhileSpeed && !isByKl)
            goals.push_back({Figure::Sqnr, leastDbWhenSlow});
    }
    noise.measures.back() *= task == TaskKind::Generation ? chanceInGeneration : 1;
    for (const Goal& goal : goals)
        standing.marginDb = std::min(standing.marginDb, marginFor(goal, noise));
    return standing;
}

Standing Objective::standingOf(const MeasuredRecipe& point, double speed) const
{
    const Comparison& figures = point.figures;
    const auto bytes = static_cast<double>(point.bytes);
    if (figures.samples == 0)
        return {bytes, speed};
    // Boxes that come in another order, and integers, have no SQNR that says anything.
    const double ofSignal = std::pow(10, -cautiousDb(figures) / 10);
    const bool isCounted = !figures.worstSqnr() || sqnrOf(figures).status == Sqnr::Status::Unmatched
        || (figures.task.kind == TaskKind::Detection && figures.taskLoss() < ofSignal);
    const double ofOutputs = isCounted ? figures.taskLoss() : ofSignal;
    const bool hasOwnLoss =
        isGradedByKl(figures.task.kind) || figures.task.kind == TaskKind::Embedding;
    // ggml's scales follow the text with or without GPTQ, so there the two are compared as they
    // are.
    const bool isFlattered = isFittedToText(point) && !(m_isForGguf && wantsBestOfSize());
    const double ofTask = hasOwnLoss ? figures.task.loss.value_or(0) * (isFlattered ? 2 : 1) : 0;
    Standing standing = standingOf({{ofOutputs, 0, 0, ofTask}}, figures.task.kind, bytes, speed);
    if (wantsBestOfSize())
        return standing;
    const bool isTooNoisy = m_quality.empty() && speed < m_worthwhileSpeed && !isCounted
        && !isGradedByKl(figures.task.kind) && cautiousDb(figures) < leastDbWhenSlow;
    // The real figures decide on which side of the goals it is.
    if (const bool holds = isAccurate(point) && !isTooNoisy; holds != (standing.marginDb >= 0))
        standing.marginDb = holds ? stepDb / 2 : -stepDb;
    return standing;
}

bool Objective::fits(const Standing& standing) const
{
    return standing.bytes <= m_maxBytes.value_or(HUGE_VAL);
}

Objective::Rank Objective::rankOf(const Standing& standing) const
{
    // A pinned choice may leave only slow models.
    constexpr double floatSpeed = 0.999;
    const bool isAllowed =
        standing.speed >= floatSpeed || m_request.pins.form || m_request.pins.activations;
    const bool isFast = standing.speed >= m_minSpeed.value_or(0);
    const bool isGood = standing.marginDb >= 0;
    const int allowed = isAllowed ? 8 : 0;
    if (!fits(standing))
        return {allowed, -forSize.size * std::log(standing.bytes)};
    const int goals = allowed + 4 + (isFast ? 2 : 0) + (isGood ? 1 : 0);
    if (!isFast)
        return {goals, forSpeed.speed * std::log(standing.speed)};
    const double speed = std::log(standing.speed / std::clamp(standing.speed, 1.0, levelSpeed));
    if (!isGood)
        return {goals,
                standing.accuracyDb
                    + (m_quality.empty() && m_request.preference == Preference::Speed
                           ? speedRateWhenPoor * speed
                           : 0)};
    return {goals,
            (m_rates.accuracy * std::min(standing.accuracyDb, m_rates.ampleDb))
                + (m_rates.speed * speed) - (m_rates.size * std::log(standing.bytes))};
}

std::string Objective::reasonFor(const Standing& standing) const
{
    if (!fits(standing))
        return "No recipe is small enough, and this one is the smallest.";
    if (standing.speed < m_minSpeed.value_or(0))
        return "No recipe is fast enough, and this one comes nearest.";
    if (wantsBestOfSize())
        return "It is the most accurate recipe of that size.";
    if (standing.marginDb < 0 && !m_quality.empty())
        return concat("No recipe surely has ", describeGoals(m_quality),
                      ", and this one is the most accurate.");
    if (standing.marginDb < 0)
        return concat("No recipe", m_maxBytes ? " of that size" : "",
                      " is surely good, and this one is the most accurate for its speed.");
    return concat("Of the recipes with ", describeGoals(m_quality),
                  m_request.preference == Preference::Size
                      ? ", it is the smallest."
                      : ", it best combines speed, size and accuracy.");
}

std::string describeAccuracy(const Standing& standing, TaskKind task)
{
    if (isGradedByKl(task))
        return "a KL of " + formatBrief(std::pow(10, (klOffsetDb - standing.accuracyDb) / 10));
    return standing.accuracyDb >= decibelsOf(0) ? "no error"
                                                : formatFixed(standing.accuracyDb, 1) + " dB";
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
    const bool isFew = figures.samples < (isGradedByKl(figures.task.kind) ? 2 : fewestSamples);
    if (isFew || figures.isErratic())
        return held + "how it will do on other inputs. Give more samples, from several sources.";
    if (isFittedToText(point))
        return "Its codes are fitted to this text. On other subjects, the KL divergence can be "
               "twice as high.";
    return std::nullopt;
}

} // namespace quantscope
