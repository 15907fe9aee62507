#include "engine/diagnose/diagnosis.h"

#include "engine/allocate/approaches.h"
#include "engine/diagnose/remedies.h"
#include "engine/diagnose/schedule.h"
#include "engine/measure/evaluator.h"
#include "engine/workspace/budget.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace quantscope {
namespace {

/// Those that have been measured come first.
void rank(std::vector<LayerDiagnosis>& layers)
{
    std::ranges::stable_sort(layers, {}, [](const LayerDiagnosis& layer) {
        return std::pair(!layer.alone.whole, -layer.loss);
    });
}

/// The task's own loss where it has one, and otherwise the worst output's noise.
double lossOf(const Comparison& figures)
{
    const double noise = std::pow(10, -sqnrOf(figures).rank() / 10);
    // Where the task's loss counts changed answers, the noise breaks its ties.
    const double loss =
        figures.task.loss ? *figures.task.loss + (std::min(noise, 1.0) / 1000) : noise;
    return std::isnan(loss) ? HUGE_VAL : loss;
}

/// Each reader of a shared input bears all of its noise, as it would if it were quantized alone.
LayerDiagnosis predictedEntry(const Model& model, const Plan& plan, const Prediction& prediction,
                              std::size_t place)
{
    const Layer& layer = model.layers()[place];
    LayerDiagnosis entry{.layer = place, .id = layer.id};
    std::array<std::optional<Noise>, 2> parts;
    for (const QuantizerHarm& harm : prediction.quantizers) {
        const bool isRead = harm.kind == QuantizerKind::Input
            && plan.layers[place].quantizesInputs() && layer.reads(harm.tensor);
        if (!harm.noise || (harm.layer != place && !isRead))
            continue;
        if (harm.kind != QuantizerKind::Result) {
            std::optional<Noise>& part = parts.at(harm.kind == QuantizerKind::Weights ? 0 : 1);
            (part ? *part : part.emplace()) += *harm.noise;
        } else if (entry.result.empty()) {
            entry.result = harm.tensor;
            entry.predicted.result = harm.noise->sqnr();
        }
    }
    const auto& [weights, inputs] = parts;
    entry.predicted.weights = weights ? std::optional(weights->sqnr()) : std::nullopt;
    entry.predicted.activations = inputs ? std::optional(inputs->sqnr()) : std::nullopt;
    if (weights || inputs)
        entry.predicted.whole = (weights.value_or(Noise()) += inputs.value_or(Noise())).sqnr();
    entry.loss = prediction.layers[place].share.value_or(0);
    return entry;
}

// For the estimate of the time left, as measured on the arena.
constexpr double runsAlone = 3;
constexpr double runsWithout = 2;
constexpr double runsToAllocate = 6;
constexpr double runsOfPlainRemedies = 6;

/// Fixes are tried only for a layer that does harm.
double runsToExamine(const LayerDiagnosis& layer)
{
    const Harm& harm = layer.alone.whole ? layer.alone : layer.predicted;
    return isHarmful(harm.whole) || isHarmful(harm.result) ? 12 : 1;
}

class Diagnoser {
public:
    Diagnoser(const Workspace& workspace, const Recipe& recipe, Diagnosis& result,
              Schedule& schedule, std::function<void()> publish)
        : m_workspace(workspace)
        , m_recipe(recipe)
        , m_schedule(schedule)
        , m_job(schedule.job())
        , m_trials(workspace.recovered(recipe, m_job), recipe.destination(), m_job)
        , m_plan(m_trials.workspace().plan(recipe, m_job))
        , m_result(result)
        , m_publish(std::move(publish))
    {
    }

    void run(bool coversAllLayers, bool hasBudget)
    {
        std::vector<LayerDiagnosis>& layers = m_result.layers;
        const std::size_t covered =
            coversAllLayers ? m_plan.layers.size() : Diagnosis::layersExamined;
        const double allAlone = static_cast<double>(covered) * runsAlone;
        const double allWithout = static_cast<double>(covered) * runsWithout;
        m_schedule.expect(allAlone + runsOfCauses() + runsOfRemedies() + allWithout);
        m_schedule.begin("Running the export", 3);
        m_result.samples = m_trials.evaluator().samples()->sampleCount();
        const Comparison overall = m_trials.run(askedOf(m_plan), m_job);
        m_result.overall = sqnrOf(overall);
        if (m_plan.isFloat())
            return;
        predict();
        m_schedule.expect(allAlone + runsOfCauses() + runsOfRemedies() + allWithout);
        m_result.speed = m_trials.speedOf(askedOf(m_plan), m_job);
        // A budget may end the work, so remedies come first there. Otherwise the ranking is
        // awaited.
        if (hasBudget)
            tryRemedies(overall, allAlone + runsOfCauses() + allWithout);
        forLayers(
            covered, "Trying layers alone", [](const auto&) { return runsAlone; },
            [this](LayerDiagnosis& layer) { tryAlone(layer); });
        rank(layers);
        m_schedule.expect(runsOfCauses() + (hasBudget ? 0 : runsOfRemedies()) + allWithout);
        examine();
        traceBuildUp();
        if (!hasBudget)
            tryRemedies(overall, allWithout);
        forLayers(
            covered, "Trying all but single layers", [](const auto&) { return runsWithout; },
            [this](LayerDiagnosis& layer) { tryWithout(layer); });
    }

private:
    [[nodiscard]] const Model& model() const { return m_trials.workspace().model(); }

    [[nodiscard]] double runsOfCauses() const
    {
        double runs = 0;
        for (std::size_t i = 0; i < std::min(Diagnosis::layersExamined, m_result.layers.size());
             ++i)
            runs += runsToExamine(m_result.layers[i]);
        return runs;
    }

    [[nodiscard]] double runsOfRewrites() const
    {
        double runs = 0;
        for (const RecoverySteps steps : rewritesFor(model(), m_recipe))
            runs += runsToTry({.recover = steps});
        return runs;
    }

    /// A rewrite counts twice in allocating, which measures its sensitivity. It is then tried with
    /// that allocation, and with the recipe.
    [[nodiscard]] double runsOfRemedies() const
    {
        return runsToAllocate + runsOfPlainRemedies + (4 * runsOfRewrites());
    }

    /// The export's scales are applied to the evaluation data, so a range that clips it shows.
    void predict()
    {
        const Workspace& source = m_trials.workspace();
        m_schedule.begin("Predicting each quantizer's harm", 3);
        if (source.evaluationSource() != source.calibrationSource() && !m_plan.groups.empty())
            m_evaluated = calibrate(model(), *m_trials.evaluator().samples(), source.runtime(),
                                    source.backend(), m_job);
        m_result.prediction = source.predict(m_plan, m_job, m_evaluated ? &*m_evaluated : nullptr);
        for (std::size_t i = 0; i < m_plan.layers.size(); ++i) {
            if (m_plan.layers[i].isQuantized() || m_result.prediction.layers[i].share)
                m_result.layers.push_back(predictedEntry(model(), m_plan, m_result.prediction, i));
        }
        rank(m_result.layers);
        m_publish();
    }

    void forLayers(std::size_t end, const char* stage,
                   const std::function<double(const LayerDiagnosis&)>& runsOf,
                   const std::function<void(LayerDiagnosis&)>& step)
    {
        for (std::size_t i = 0; i < std::min(end, m_result.layers.size()); ++i) {
            m_schedule.begin(stage, runsOf(m_result.layers[i]));
            m_job.report(stage, i, end);
            step(m_result.layers[i]);
            m_publish();
        }
    }

    void tryRemedies(const Comparison& overall, double runsAfterwards)
    {
        constexpr double leastGain = 1.26; // One decibel.
        m_schedule.begin("Allocating", runsToAllocate + (2 * runsOfRewrites()));
        const std::vector<NamedRecipe> remedies = remediesToTry(m_workspace, m_recipe, m_job);
        double runs = runsAfterwards;
        for (const NamedRecipe& remedy : remedies)
            runs += 1 + runsToTry(remedy.recipe);
        m_schedule.expect(runs);
        for (const NamedRecipe& remedy : remedies) {
            m_schedule.begin("Trying " + remedy.name, 1 + runsToTry(remedy.recipe));
            unlessRefused([&] {
                MeasuredRecipe tried = tryRecipe(m_workspace.withOwnCaches(), remedy,
                                                 m_trials.evaluator(), true, m_job);
                if (leastGain * tried.figures.taskLoss() < overall.taskLoss())
                    m_result.remedies.push_back(std::move(tried));
            });
            std::ranges::stable_sort(m_result.remedies, {}, [](const MeasuredRecipe& each) {
                return each.figures.taskLoss();
            });
            m_publish();
        }
    }

    void examine()
    {
        Examiner examiner(m_trials, m_plan, m_result.overall,
                          m_evaluated ? &*m_evaluated : nullptr);
        forLayers(Diagnosis::layersExamined, "Looking for causes", runsToExamine,
                  [&](LayerDiagnosis& layer) {
                      layer.findings = examiner.findingsFor(layer.layer, layer.alone, layer.result,
                                                            quietly(m_job));
                      for (Finding& finding : layer.findings)
                          finding.speedBefore = m_result.speed;
                  });
        if (m_result.layers.empty() || !m_result.layers.front().findings.empty())
            return;
        LayerDiagnosis& worst = m_result.layers.front();
        const LayerSchemes& asked = m_plan.layers[worst.layer].asked;
        const auto wider = [](const Scheme& scheme, Role role) {
            return scheme.isNone() ? scheme : widened(scheme, role);
        };
        unlessRefused([&] {
            worst.withMoreBits =
                sqnrOf(m_trials.runAlone(worst.layer,
                                         {wider(asked.weights, Role::Weight),
                                          wider(asked.activations, Role::Activation), asked.form},
                                         m_job));
        });
    }

    void traceBuildUp()
    {
        const std::vector<std::optional<Sqnr>> found = m_trials.evaluator().sqnrByLayer(
            model(), Candidate{model(), m_plan, m_workspace.backend()}.runnableGraph(m_job), m_job);
        for (LayerDiagnosis& entry : m_result.layers)
            entry.builtUp = found[entry.layer];
        m_publish();
    }

    /// `measure` is told whether the weights are meant, and whether the activations are.
    [[nodiscard]] Harm harmOf(std::size_t layer, bool inParts,
                              const std::function<Sqnr(bool, bool)>& measure) const
    {
        const LayerPlan& planned = m_plan.layers[layer];
        Harm harm{measure(true, true)};
        if (!planned.quantizesInputs())
            harm.weights = harm.whole;
        else if (!planned.quantizesWeights())
            harm.activations = harm.whole;
        else if (inParts)
            harm = {harm.whole, measure(true, false), measure(false, true)};
        return harm;
    }

    void tryAlone(LayerDiagnosis& entry)
    {
        const LayerSchemes& asked = m_plan.layers[entry.layer].asked;
        entry.alone = harmOf(entry.layer, true, [&](bool weights, bool activations) {
            const Comparison alone =
                m_trials.runAlone(entry.layer,
                                  {weights ? asked.weights : Scheme(),
                                   activations ? asked.activations : Scheme(), asked.form},
                                  m_job);
            if (weights && activations) {
                entry.task = alone.task;
                entry.loss = lossOf(alone);
            }
            return sqnrOf(alone);
        });
        if (entry.result.empty())
            return;
        const Comparison alone =
            m_trials.runAlone(entry.layer, onlyResult(m_plan, entry.result), m_job);
        entry.alone.result = sqnrOf(alone);
        entry.loss += lossOf(alone);
    }

    void tryWithout(LayerDiagnosis& entry)
    {
        const bool isExamined =
            std::cmp_less(&entry - m_result.layers.data(), Diagnosis::layersExamined);
        entry.without = harmOf(entry.layer, isExamined, [&](bool weights, bool activations) {
            std::vector<LayerSchemes> schemes = askedOf(m_plan);
            LayerSchemes& own = schemes[entry.layer];
            own = {weights ? Scheme() : own.weights, activations ? Scheme() : own.activations,
                   own.form};
            return sqnrOf(m_trials.run(schemes, m_job));
        });
    }

    const Workspace& m_workspace;
    const Recipe& m_recipe;
    Schedule& m_schedule;
    const Job& m_job;
    Trials m_trials;
    Plan m_plan;
    std::optional<Calibration> m_evaluated; ///< Unset where that is the calibration data.
    Diagnosis& m_result;
    std::function<void()> m_publish;
};

std::string verdictOnLayers(const LayerDiagnosis& worst, const std::string& name)
{
    constexpr double leastHelpDb = 3;
    if (!worst.alone.whole)
        return "No layer has been measured alone.";
    const Sqnr alone = *worst.alone.whole;
    if (const std::optional<Sqnr>& result = worst.alone.result;
        result && result->rank() < std::min(alone.rank(), harmlessDb))
        return concat("The most harmful quantizer is on the result of ", inQuotes(name),
                      ": alone it leaves ", toString(*result), '.');
    const std::string start =
        concat("The most harmful layer is ", inQuotes(name), ": alone it leaves ");
    if (worst.task.loss > 0)
        return concat(start, worst.task.headline, '.');
    if (alone.rank() >= harmlessDb)
        return concat("No layer stands out: alone, each keeps the outputs at ", harmlessDb,
                      " dB or more.");
    if (!worst.withMoreBits)
        return concat(start, toString(alone), '.');
    return concat(start, toString(alone), ". Its values show no particular fault, and more bits ",
                  worst.withMoreBits->rank() > alone.rank() + leastHelpDb
                      ? concat("take it to ", toString(*worst.withMoreBits), '.')
                      : "do not help it.");
}

} // namespace

Diagnosis diagnoseWithin(const DiagnosisLimits& limits, const Workspace& workspace,
                         const Recipe& recipe, const Job& job,
                         const std::function<void(const Diagnosis&)>& onUpdate)
{
    if (workspace.model().gguf())
        throw badInput("A diagnosis looks at activations, which a GGUF file leaves to llama.cpp. "
                       "Each tensor's harm is in the table, and the command 'harm' lists it.");
    if (!workspace.canEvaluate())
        throw badInput("A diagnosis runs the model, so it needs data.");
    Schedule schedule(job, limits.budgetSeconds);
    Outcome outcome;
    if (!completes(
            [&] { outcome = workspace.evaluate(recipe, {job.onProgress, schedule.job().stop}); })) {
        job.throwIfCancelled();
        throw budgetTooShort();
    }
    schedule.reserve(0);
    Diagnosis result{.proof = outcome.comparison.value_or(Comparison()),
                     .verdict = outcome.verdict(),
                     .oldestRuntime = outcome.oldestRuntime};
    const auto publish = [&] {
        if (!onUpdate)
            return;
        Diagnosis copy = result;
        rank(copy.layers);
        onUpdate(copy);
    };
    publish();
    result.isCutShort = !completes([&] {
        Diagnoser(workspace, recipe, result, schedule, publish)
            .run(limits.coversAllLayers, limits.budgetSeconds.has_value());
    });
    job.throwIfCancelled();
    rank(result.layers);
    return result;
}

Diagnosis diagnose(const Workspace& workspace, const Recipe& recipe, const Job& job,
                   const std::function<void(const Diagnosis&)>& onUpdate)
{
    return diagnoseWithin({.coversAllLayers = true}, workspace, recipe, job, onUpdate);
}

std::vector<const MeasuredRecipe*> leadingRemedies(const Diagnosis& diagnosis)
{
    constexpr double aboutAsFast = 0.85;
    std::vector<const MeasuredRecipe*> leading;
    for (const MeasuredRecipe& remedy : diagnosis.remedies) {
        const bool keepsSpeed =
            remedy.speed.value_or(0) >= aboutAsFast * diagnosis.speed.value_or(0);
        if (leading.empty() || keepsSpeed)
            leading.push_back(&remedy);
        if (keepsSpeed)
            break;
    }
    return leading;
}

std::string describeRemedy(const Diagnosis& diagnosis, const MeasuredRecipe& remedy)
{
    const std::string& headline = remedy.figures.task.headline;
    return concat("The whole model goes from ", toString(diagnosis.overall), " to ",
                  toString(sqnrOf(remedy.figures)),
                  headline.empty() ? "" : concat(" (", headline, ')'), '.',
                  describeSpeedChange(diagnosis.speed, remedy.speed));
}

std::string verdictOn(const Diagnosis& diagnosis,
                      const std::function<std::string(std::size_t layer)>& nameOfLayer)
{
    if (diagnosis.layers.empty())
        return diagnosis.isCutShort ? "The budget ran out before any layer was measured."
                                    : "The recipe quantizes no layer.";
    std::string text;
    for (const MeasuredRecipe* remedy : leadingRemedies(diagnosis))
        text += concat(text.empty() ? "The change that gains most is to use "
                                    : "The best at about the same speed is to use ",
                       remedy->name, ", which gives ", toString(sqnrOf(remedy->figures)), ". ");
    const LayerDiagnosis& worst = diagnosis.layers.front();
    return concat(text, verdictOnLayers(worst, nameOfLayer ? nameOfLayer(worst.layer) : worst.id),
                  diagnosis.isCutShort ? " The budget ran out before all was measured." : "");
}

} // namespace quantscope
