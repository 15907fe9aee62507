#include "engine/diagnose/diagnosis.h"

#include "engine/measure/evaluator.h"
#include "engine/workspace/exporting.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace quantscope {
namespace {

/// By the task's own loss where it has one, and otherwise by SQNR.
void rank(std::vector<LayerDiagnosis>& layers)
{
    std::ranges::stable_sort(layers, {}, [](const LayerDiagnosis& layer) {
        const double byTask = layer.task.loss.value_or(0);
        return std::tuple(!layer.alone.whole, std::isnan(byTask) ? -HUGE_VAL : -byTask,
                          layer.alone.whole.value_or(Sqnr()).rank());
    });
}

class Diagnoser {
public:
    Diagnoser(const Workspace& workspace, const Recipe& recipe, Diagnosis& result, const Job& job,
              std::function<void()> publish)
        : m_trials(workspace, recipe.destination(), workspace.evaluationSource(), job)
        , m_plan(workspace.plan(recipe, job))
        , m_result(result)
        , m_job(job)
        , m_publish(std::move(publish))
    {
    }

    void run()
    {
        for (std::size_t i = 0; i < m_plan.layers.size(); ++i) {
            if (m_plan.layers[i].isQuantized())
                m_result.layers.push_back({.layer = i, .id = model().layers()[i].id});
        }
        m_result.samples = m_trials.samples()->sampleCount();
        m_result.overall = sqnrOf(m_trials.run(askedOf(m_plan), m_job));
        traceBuildUp();
        forFirst(SIZE_MAX, "Trying each layer alone",
                 [this](LayerDiagnosis& layer) { tryAlone(layer); });
        rank(m_result.layers);

        Examiner examiner(m_trials, m_plan, m_result.overall);
        forFirst(Diagnosis::layersExamined, "Looking for causes", [&](LayerDiagnosis& layer) {
            layer.findings = examiner.findingsFor(layer.layer, layer.alone, quietly(m_job));
        });
        forFirst(SIZE_MAX, "Trying all but each layer",
                 [this](LayerDiagnosis& layer) { tryWithout(layer); });
    }

private:
    [[nodiscard]] const Model& model() const { return m_trials.workspace().model(); }

    void forFirst(std::size_t limit, const char* stage,
                  const std::function<void(LayerDiagnosis&)>& step)
    {
        const std::size_t count = std::min(limit, m_result.layers.size());
        for (std::size_t i = 0; i < count; ++i) {
            m_job.report(stage, i, count);
            step(m_result.layers[i]);
            m_publish();
        }
    }

    void traceBuildUp()
    {
        const GraphFile file = m_trials.build(m_plan, m_job);
        const GraphIndex index(file.graph);
        std::vector<ValuePair> pairs;
        std::vector<LayerDiagnosis*> owners;
        for (LayerDiagnosis& entry : m_result.layers) {
            // A QLinear operator's result has had its Relu already, so the later value is compared.
            const Layer& layer = model().layers()[entry.layer];
            const std::string& value = index.producer(layer.output) ? layer.output : layer.result;
            if (index.producer(value)) {
                pairs.push_back({layer.id, value, value});
                owners.push_back(&entry);
            }
        }
        const std::vector<NamedAgreement> found =
            m_trials.evaluator().compareValues(file, pairs, m_job);
        for (std::size_t i = 0; i < found.size(); ++i)
            owners[i]->builtUp = found[i].agreement.sqnr();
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
            if (weights && activations)
                entry.task = alone.task;
            return sqnrOf(alone);
        });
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

    Trials m_trials;
    Plan m_plan;
    Diagnosis& m_result;
    const Job& m_job;
    std::function<void()> m_publish;
};

} // namespace

Diagnosis diagnose(const Workspace& workspace, const Recipe& recipe, const Job& job,
                   const std::function<void(const Diagnosis&)>& onUpdate)
{
    if (!workspace.canEvaluate())
        throw badInput("A diagnosis runs the model, so it needs data.");
    const Outcome outcome = evaluateExport(workspace, recipe, job);
    Diagnosis result{.proof = outcome.comparison.value_or(Comparison()),
                     .verdict = outcome.verdict()};
    const auto publish = [&] {
        if (!onUpdate)
            return;
        Diagnosis copy = result;
        rank(copy.layers);
        onUpdate(copy);
    };
    publish();
    Diagnoser(workspace.recovered(recipe, job), recipe, result, job, publish).run();
    return result;
}

std::string verdictOn(const Diagnosis& diagnosis)
{
    if (diagnosis.layers.empty())
        return "The recipe quantizes no layer.";
    const LayerDiagnosis& worst = diagnosis.layers.front();
    const Sqnr alone = worst.alone.whole.value_or(Sqnr());
    if (worst.task.loss > 0)
        return concat("The most harmful layer is ", inQuotes(worst.id), ": alone it leaves ",
                      worst.task.headline, '.');
    if (alone.rank() >= harmlessDb)
        return concat("No layer stands out: alone, each keeps the outputs at ", harmlessDb,
                      " dB or more.");
    return concat("The most harmful layer is ", inQuotes(worst.id), ": alone it leaves ",
                  toString(alone), '.',
                  worst.findings.empty()
                      ? " Its values show no particular fault, so it needs more bits, or recovery."
                      : "");
}

} // namespace quantscope
