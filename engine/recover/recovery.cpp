#include "engine/recover/recovery.h"

#include "engine/base/cancellable_lock.h"
#include "engine/data/derived_source.h"
#include "engine/recover/block_fitting.h"
#include "engine/recover/fitting_trial.h"
#include "engine/recover/rescaling_trial.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::size_t keptResults = 3;

/// Dynamic scales need no ranges, and a rotation goes by each channel's mean and variance. A
/// quarter of the feeds tells those well enough.
std::shared_ptr<const CalibratedModel> subsampled(
    const std::shared_ptr<const CalibratedModel>& subject, const RecoveryRequest& request)
{
    constexpr std::size_t step = 4;
    const std::size_t feeds = subject->samples()->feedCount();
    const auto isStatic = [](const LayerSchemes& schemes) {
        return !schemes.activations.isNone() && !schemes.activations.dynamic;
    };
    if (feeds < step * step || std::ranges::any_of(request.schemes, isStatic))
        return subject;
    std::vector<std::size_t> places;
    for (std::size_t place = 0; place < feeds; place += step)
        places.push_back(place);
    return std::make_shared<CalibratedModel>(subject->model(), subject->runtime(),
                                             selectFeeds(subject->samples(), places));
}

} // namespace

Recovery::Recovery(std::shared_ptr<const CalibratedModel> subject, RecoveryRequest request,
                   const LayerFits& fits, std::vector<RecoveryNote> notes)
    : m_subject(std::move(subject))
    , m_request(std::move(request))
    , m_notes(std::move(notes))
{
    const std::vector<Layer>& layers = m_subject->model()->layers();
    if (m_request.steps.fitting().any())
        m_overrides = overridesOf(fits, layers.size());
    for (const auto& [layer, made] : fits)
        std::ranges::copy(made.notes, std::back_inserter(m_notes));
    std::unordered_map<std::string, std::size_t> places;
    for (const Layer& layer : layers)
        places.emplace(layer.id, places.size());
    std::ranges::stable_sort(m_notes, {},
                             [&places](const RecoveryNote& note) { return places.at(note.id); });
}

std::shared_ptr<const LayerOverride> Recovery::fittedFor(std::size_t layer) const
{
    return m_overrides.empty() ? nullptr : m_overrides.at(layer);
}

Overrides Recovery::overridesFor(const std::vector<LayerSchemes>& schemes, const Backend& backend,
                                 const Job& job) const
{
    Overrides overrides = m_overrides;
    if (m_subject->model()->gguf())
        return overrides; // Its fits stand alone already.
    const std::vector<LayerSchemes>& own = m_request.schemes;
    const std::size_t departure = std::ranges::mismatch(schemes, own).in1 - schemes.begin();
    for (std::size_t i = departure + 1; i < overrides.size(); ++i) {
        if (!schemes[i].weights.isNone() && schemes[i].weights == own[i].weights)
            overrides[i] = standAloneFits(backend, job).at(i);
    }
    return overrides;
}

const Overrides& Recovery::standAloneFits(const Backend& backend, const Job& job) const
{
    const auto lock = lockUnlessCancelled(m_fitting, job);
    if (m_standAlone.empty()) {
        const Plan plain =
            makePlan(*m_subject, m_request.schemes, m_request.destination, backend, job);
        m_standAlone =
            overridesOf(fitApart({*m_subject->model(), plain, m_request.steps,
                                  *m_subject->samples(), m_subject->runtime(), backend, job}),
                        plain.layers.size());
    }
    return m_standAlone;
}

std::optional<std::string> whyNotRecoverable(const CalibratedModel& subject, RecoverySteps steps)
{
    if (subject.model()->gguf() && steps.any() && steps != RecoverySteps{.gptq = true})
        return "Of the steps of recovery, a GGUF model takes only gptq.";
    // A calibration that has lost its samples cannot be made again for another model.
    steps.equalize = steps.equalize && subject.hasData();
    steps.rotate = steps.rotate && subject.hasData();
    if (subject.samples() || !steps.any())
        return std::nullopt;
    return concat("Recovery by ", listOf(steps.names()),
                  " needs calibration data. Give data, or do without it.");
}

Recoverer::Recoverer(std::shared_ptr<const CalibratedModel> origin,
                     std::shared_ptr<MemoryBudget> memory, StateLinks state)
    : m_origin(std::move(origin))
    , m_memory(std::move(memory))
    , m_state(std::move(state))
{
}

std::shared_ptr<const Recovery> Recoverer::recover(const Recipe& recipe, const Backend& backend,
                                                   const Job& job,
                                                   const std::function<Plan()>& planOfGguf)
{
    if (const std::optional<std::string> reason = whyNotRecoverable(*m_origin, recipe.recover))
        throw badInput(*reason);
    m_origin->model()->requireUnchanged();
    const RecoveryRequest request{
        schemesByLayer(recipe, m_origin->model()->layers(), m_origin->hasData()),
        recipe.destination(), recipe.recover};
    const auto lock = lockUnlessCancelled(m_working, job);
    for (const std::shared_ptr<const Recovery>& kept : m_results) {
        if (kept->request() == request)
            return kept;
    }

    std::shared_ptr<const CalibratedModel> subject = m_origin;
    std::vector<RecoveryNote> notes;
    for (const RecoveryStep step :
         {RecoveryStep::Equalize, RecoveryStep::Smooth, RecoveryStep::Rotate}) {
        if (!request.steps.has(step))
            continue;
        const Rewrite& done = rewrite(step, subject, request, backend, job);
        subject = done.after;
        std::ranges::copy(done.notes, std::back_inserter(notes));
    }
    LayerFits fits;
    if (subject->model()->gguf()) {
        fits = fitBlocks(*subject->model(), planOfGguf(), *subject->samples(), backend, job);
    } else if (request.steps.fitting().any()) {
        const Plan plain = makePlan(*subject, request.schemes, request.destination, backend, job);
        const bool isCalibrated =
            needsCalibration(*subject->model(), request.schemes, true, request.destination);
        fits = fitByTrial(
            {*subject->model(), plain, request.steps, *subject->samples(), subject->runtime(),
             backend, job},
            isCalibrated ? subject->calibration(backend, job) : nullptr,
            Evaluator(subject->model(), subject->samples(), subject->runtime(), m_memory, m_state));
    }
    if (m_results.size() == keptResults)
        m_results.pop_front();
    return m_results.emplace_back(
        std::make_shared<Recovery>(subject, request, fits, std::move(notes)));
}

const Recoverer::Rewrite& Recoverer::rewrite(RecoveryStep step,
                                             const std::shared_ptr<const CalibratedModel>& subject,
                                             RecoveryRequest request, const Backend& backend,
                                             const Job& job)
{
    // Of the later steps, only these change what a rewrite does.
    request.steps = {.bias = request.steps.bias,
                     .rotate = request.steps.rotate && step == RecoveryStep::Smooth};
    Rewrite& kept = m_rewrites[step];
    if (kept.before == subject && kept.request == request)
        return kept;
    const Plan plain = makePlan(*subject, request.schemes, request.destination, backend, job);
    const Evaluator evaluator(subject->model(), subject->samples(), subject->runtime(), m_memory,
                              m_state);
    const bool wantsMoments =
        subject->samples() && (step == RecoveryStep::Rotate || request.steps.rotate);
    const auto calibrated = wantsMoments ? subsampled(subject, request) : subject;
    Rescaled rescaled =
        rescaleByTrial(step,
                       {*subject->model(), plain, calibrated->calibration(backend, job),
                        request.steps.bias, backend, job, request.steps.rotate,
                        wantsMoments ? measureInputMoments(*subject->runtime(), *subject->model(),
                                                           *calibrated->samples(), job)
                                     : InputMoments()},
                       subject->samples() ? &evaluator : nullptr);
    kept = {subject, std::move(request),
            rescaled.model ? std::make_shared<CalibratedModel>(rescaled.model, subject->runtime(),
                                                               subject->samples())
                           : subject,
            std::move(rescaled.notes)};
    return kept;
}

} // namespace quantscope
