#include "engine/tune/tuning.h"

#include "engine/measure/evaluator.h"
#include "engine/tune/search_path.h"
#include "engine/workspace/exporting.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

/// Spread over the path, besides those that the search for the goal visits.
constexpr std::size_t plottedPoints = 9;

/// A workspace that is calibrated on the samples to fit to, and evaluates on the others.
Workspace withHeldBackSamples(const Workspace& workspace, const Job& job)
{
    const std::shared_ptr<const SampleSource> source = workspace.calibrationSource();
    if (source != workspace.evaluationSource())
        return workspace;
    const std::size_t feeds = source->feedCount();
    if (feeds < 2)
        throw badInput(
            "Tuning checks its answer on samples that it has not fitted to, and the data "
            "is a single feed. Give more samples, or separate evaluation data.");
    const SampleSplit split = splitSamples(source, 3, 1, workspace.evaluator().isStream(), job);
    return workspace.withSamples(split.fitting, split.heldOut);
}

/// `base` with the commonest of `schemes` as its defaults, and a rule for each other layer.
Recipe recipeFor(Recipe base, const std::vector<Layer>& layers,
                 const std::vector<LayerSchemes>& schemes)
{
    const auto commonest = [&](Scheme LayerSchemes::* part, Role role) {
        std::map<std::string, std::size_t> counts;
        for (const LayerSchemes& each : schemes)
            ++counts[toString(each.*part, role)];
        return parseScheme(
            std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })
                ->first,
            role);
    };
    base.weights = commonest(&LayerSchemes::weights, Role::Weight);
    base.activations = commonest(&LayerSchemes::activations, Role::Activation);
    const std::vector<LayerSchemes> given = schemesByLayer(base, layers, true);
    for (std::size_t i = 0; i < layers.size(); ++i) {
        if (given[i].relevantTo(layers[i]) != schemes[i])
            base.rules.push_back({layers[i].id, schemes[i].weights, schemes[i].activations});
    }
    return base;
}

/// The first place from `first` up to `end` for which `holds`, taking it to hold from there on.
std::size_t firstWhere(std::size_t first, std::size_t end,
                       const std::function<bool(std::size_t)>& holds)
{
    while (first < end) {
        const std::size_t middle = std::midpoint(first, end);
        if (holds(middle))
            end = middle;
        else
            first = middle + 1;
    }
    return first;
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

/// For a goal of the task's own; all unset for any other.
Thresholds thresholdsOf(const Goal& goal)
{
    const auto valueIf = [&goal](Goal::Kind kind) {
        return goal.kind == kind ? std::optional(goal.value) : std::nullopt;
    };
    return {.minAgreement = valueIf(Goal::Kind::MinAgreement),
            .minCosine = valueIf(Goal::Kind::MinCosine),
            .maxKl = valueIf(Goal::Kind::MaxKl)};
}

class Tuner {
public:
    Tuner(const Workspace& workspace, const Recipe& recipe, const Goal& goal, const Job& job,
          const std::function<void(const Tuning&)>& onUpdate)
        : m_whole(workspace)
        , m_checking(withHeldBackSamples(workspace, job))
        , m_fitting(m_checking)
        , m_recipe(recipe)
        , m_goal(goal)
        , m_job(job)
        , m_onUpdate(onUpdate)
        , m_path(findPath())
    {
    }

    Tuning run()
    {
        const std::size_t last = m_path.size() - 1;
        for (std::size_t i = 0; i < plottedPoints; ++i)
            pointAt(i * last / (plottedPoints - 1));
        const std::size_t place =
            m_goal.kind == Goal::Kind::MaxSize ? largestThatFits() : smallestThatHolds();
        TradeOff& answer = pointAt(place);
        answer.bytes = bytesAt(place);
        Tuning result = soFar();
        result.answer = std::distance(m_points.begin(), m_points.find(place));
        result.check = checkAt(place);
        result.reached = m_goal.kind == Goal::Kind::MaxSize
            ? static_cast<double>(answer.bytes) <= m_goal.value
            : meets(result.check);
        return result;
    }

private:
    SearchPath findPath()
    {
        const Calibration& calibration = *m_checking.calibration(m_job);
        Trials trials(m_checking, m_recipe.destination(), m_checking.calibrationSource(), m_job);
        const Comparison unchanged = trials.run(std::vector<LayerSchemes>(layers().size()), m_job);
        if (m_goal.kind == Goal::Kind::MaxDrop)
            requireDrop(unchanged);
        if (m_goal.kind == Goal::Kind::MinSqnr && !unchanged.worstSqnr())
            throw badInput(
                "There is no SQNR to judge: the model has no float output that depends on its "
                "inputs. Set a goal for the agreement of its answers.");
        static_cast<void>(missedThresholds(unchanged, thresholdsOf(m_goal)));
        if (sqnrOf(unchanged).status == Sqnr::Status::NonFinite)
            throw badInput("The float model's outputs hold NaN or infinity on this data, so there "
                           "is no error to measure.");
        m_fitting = m_checking.withSamples(m_checking.calibrationSource(), trials.samples())
                        .withCalibration(calibration);
        return SearchPath(
            measureOptions(trials, m_recipe, m_job,
                           m_goal.kind == Goal::Kind::MinSqnr ? Loss::OfOutputs : Loss::OfTask));
    }

    [[nodiscard]] const std::vector<Layer>& layers() const { return m_whole.model().layers(); }
    [[nodiscard]] Recipe recipeAt(std::size_t place) const
    {
        return recipeFor(m_recipe, layers(), m_path.at(place));
    }

    /// As the user's own export will have it, calibrated on all samples.
    [[nodiscard]] std::uint64_t bytesAt(std::size_t place) const
    {
        return forecastExport(m_whole, recipeAt(place), quietly(m_job)).outputBytes;
    }

    [[nodiscard]] Tuning soFar() const
    {
        Tuning tuning{.floatBytes = m_whole.model().bytesOnDisk()};
        for (const auto& [place, point] : m_points)
            tuning.points.push_back(point);
        return tuning;
    }

    TradeOff& pointAt(std::size_t place)
    {
        if (!m_points.contains(place)) {
            m_job.report("Running whole recipes");
            const Recipe recipe = recipeAt(place);
            const Outcome outcome = evaluateExport(m_fitting, recipe, quietly(m_job));
            m_points[place] = {recipe, outcome.outputBytes,
                               outcome.comparison.value_or(Comparison())};
            if (m_onUpdate)
                m_onUpdate(soFar());
        }
        return m_points.at(place);
    }

    const Comparison& checkAt(std::size_t place)
    {
        if (!m_checks.contains(place))
            m_checks[place] = evaluateExport(m_checking, recipeAt(place), m_job)
                                  .comparison.value_or(Comparison());
        return m_checks.at(place);
    }

    [[nodiscard]] bool meets(const Comparison& figures) const
    {
        if (m_goal.kind == Goal::Kind::MinSqnr)
            return sqnrOf(figures).rank() >= m_goal.value;
        if (m_goal.kind != Goal::Kind::MaxDrop)
            return missedThresholds(figures, thresholdsOf(m_goal)).empty();
        return sqnrOf(figures).status != Sqnr::Status::NonFinite
            && requireDrop(figures) <= m_goal.value;
    }

    /// A search stops where a few samples happen to be lucky, so it keeps a margin for chance.
    [[nodiscard]] bool meetsSafely(const Comparison& figures) const
    {
        return meets(figures)
            && (m_goal.kind != Goal::Kind::MinSqnr
                || std::ranges::all_of(figures.outputs, [this](const NamedAgreement& output) {
                       return output.agreement.cautiousSqnr().rank() >= m_goal.value;
                   }));
    }

    std::size_t smallestThatHolds()
    {
        // The points at hand narrow the search. Luck on few samples must not, so it goes by the
        // last one that misses.
        std::size_t first = 0;
        for (const auto& [place, point] : m_points)
            first = meetsSafely(point.figures) ? first : place + 1;
        const std::size_t last = m_path.size() - 1;
        if (first > last)
            return last;
        const std::size_t fitted =
            firstWhere(first, m_points.lower_bound(first)->first,
                       [this](std::size_t place) { return meetsSafely(pointAt(place).figures); });
        const auto passes = [this](std::size_t place) { return meetsSafely(checkAt(place)); };
        return passes(fitted) ? fitted : std::min(firstWhere(fitted + 1, last, passes), last);
    }

    [[nodiscard]] std::size_t largestThatFits() const
    {
        return firstWhere(1, m_path.size(),
                          [this](std::size_t place) {
                              return static_cast<double>(bytesAt(place)) > m_goal.value;
                          })
            - 1;
    }

    const Workspace& m_whole;
    Workspace m_checking;
    Workspace m_fitting;
    const Recipe& m_recipe;
    Goal m_goal;
    const Job& m_job;
    const std::function<void(const Tuning&)>& m_onUpdate;
    SearchPath m_path;
    std::map<std::size_t, TradeOff> m_points;
    std::map<std::size_t, Comparison> m_checks;
};

} // namespace

std::string describe(const Goal& goal)
{
    if (goal.kind == Goal::Kind::MaxSize)
        return "a size of at most " + formatBytes(static_cast<std::uint64_t>(goal.value));
    if (goal.kind == Goal::Kind::MinAgreement)
        return concat("an agreement of at least ", goal.value, '%');
    if (goal.kind == Goal::Kind::MinCosine)
        return concat("a cosine of at least ", goal.value);
    if (goal.kind == Goal::Kind::MaxKl)
        return concat("a KL divergence of at most ", goal.value);
    return goal.kind == Goal::Kind::MinSqnr
        ? concat("an SQNR of at least ", goal.value, " dB")
        : concat("a top-1 drop of at most ", goal.value, " points");
}

std::optional<double> dropOf(const Comparison& comparison)
{
    if (comparison.top1)
        return comparison.top1->drop;
    if (const std::optional<Answers>& answers = comparison.answers)
        return answers->percent(answers->count - answers->same);
    return std::nullopt;
}

Tuning tune(const Workspace& workspace, const Recipe& recipe, const Goal& goal, const Job& job,
            const std::function<void(const Tuning&)>& onUpdate)
{
    if (!workspace.canEvaluate())
        throw badInput("Tuning runs the model, so it needs data.");
    const std::vector<Layer>& layers = workspace.model().layers();
    if (layers.empty())
        throw badInput("The model has no layer that can be quantized.");
    if (const std::optional<std::string> reason = whyNoForm(recipe.target, recipe.form))
        throw badInput(*reason);
    // The default is only one more candidate, but what the rules pin must be able to run.
    Recipe start = recipe;
    if (const std::optional<Refusal> refusal =
            whyUnsupported(start.destination(), start.weights, std::nullopt))
        start.weights = refusal->nearest;
    static_cast<void>(needsCalibration(workspace.model(), schemesByLayer(start, layers, true), true,
                                       start.destination()));
    return Tuner(workspace, start, goal, job, onUpdate).run();
}

std::vector<std::pair<LayerSchemes, std::size_t>> countSchemes(const Recipe& recipe,
                                                               const std::vector<Layer>& layers)
{
    using Count = std::pair<LayerSchemes, std::size_t>;
    std::vector<Count> counts;
    const std::vector<LayerSchemes> schemes = schemesByLayer(recipe, layers, true);
    for (std::size_t i = 0; i < layers.size(); ++i) {
        const LayerSchemes own = schemes[i].relevantTo(layers[i]);
        const auto known = std::ranges::find(counts, own, &Count::first);
        ++(known != counts.end() ? *known : counts.emplace_back(own, 0)).second;
    }
    std::ranges::stable_sort(counts, std::greater(), &Count::second);
    return counts;
}

} // namespace quantscope
