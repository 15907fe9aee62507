#include "engine/improve/rescaling_trial.h"
#include "engine/workspace/recovery_cache.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::size_t keptFits = 3;

/// Another thread may hold it for minutes.
std::unique_lock<std::timed_mutex> lockUnlessCancelled(std::timed_mutex& mutex, const Job& job)
{
    std::unique_lock lock(mutex, std::defer_lock);
    while (!lock.try_lock_for(std::chrono::milliseconds(20)))
        job.throwIfCancelled();
    return lock;
}

} // namespace

std::optional<std::string> Workspace::whyNoRecovery(RecoverySteps steps) const
{
    // A calibration that has lost its samples cannot be made again for another model.
    steps.equalize = steps.equalize && hasData();
    if (canEvaluate() || !steps.any())
        return std::nullopt;
    return concat("Recovery by ", listOf(steps.names()),
                  " needs calibration data. Give data, or do without it.");
}

Workspace Workspace::recovered(const Recipe& recipe, const Job& job) const
{
    if (!recipe.recover.any())
        return *this;
    if (m_recovered)
        return m_recovered->origin.withBackend(m_backend).recovered(recipe, job);
    if (const std::optional<std::string> reason = whyNoRecovery(recipe.recover))
        throw badInput(*reason);
    m_model->requireUnchanged();

    Recovered recovered{*this,
                        {schemesByLayer(recipe, m_model->layers(), hasData()), recipe.destination(),
                         recipe.recover}};
    Workspace result = *this;
    for (const RecoveryStep step : {RecoveryStep::Equalize, RecoveryStep::Smooth}) {
        if (recipe.recover.has(step))
            result = result.rewritten(step, recipe, recovered.notes, job);
    }
    if (recipe.recover.fitting().any())
        result.fit(recipe, recovered, job);

    std::unordered_map<std::string, std::size_t> places;
    for (const Layer& layer : m_model->layers())
        places.emplace(layer.id, places.size());
    std::ranges::sort(recovered.notes, {}, [&places](const RecoveryNote& note) {
        return std::pair(places.at(note.id), note.step);
    });
    result.m_recovered = std::make_shared<Recovered>(std::move(recovered));
    return result;
}

std::vector<RecoveryNote> Workspace::recoveryNotes() const
{
    return m_recovered ? m_recovered->notes : std::vector<RecoveryNote>();
}

Workspace Workspace::rewritten(RecoveryStep step, const Recipe& recipe,
                               std::vector<RecoveryNote>& notes, const Job& job) const
{
    RecoveryCache::Rewrite wanted{{schemesByLayer(recipe, m_model->layers(), hasData()),
                                   recipe.destination(),
                                   {.bias = recipe.recover.bias}}};
    const auto lock = lockUnlessCancelled(m_recoveryCache->working, job);
    auto kept = m_recoveryCache->rewrites.find(step);
    if (kept == m_recoveryCache->rewrites.end() || kept->second.key != wanted.key) {
        const Plan plain = plan(recipe, job);
        const RescalingInput input{*m_model,   plain, calibration(job), recipe.recover.bias,
                                   *m_backend, job};
        Rescaled rescaled = rescaleByTrial(step, input, calibrationSource());
        wanted.notes = std::move(rescaled.notes);
        if (rescaled.model) {
            Workspace& result = wanted.result.emplace(rescaled.model, m_backend);
            result.m_data = m_data;
            result.m_settings = m_settings;
        }
        kept = m_recoveryCache->rewrites.insert_or_assign(step, std::move(wanted)).first;
    }
    std::ranges::copy(kept->second.notes, std::back_inserter(notes));
    return kept->second.result.value_or(*this).withBackend(m_backend);
}

void Workspace::fit(const Recipe& recipe, Recovered& recovered, const Job& job) const
{
    const auto lock = lockUnlessCancelled(m_recoveryCache->working, job);
    std::deque<RecoveryCache::Fits>& kept = m_recoveryCache->fits;
    auto found = std::ranges::find(kept, recovered.key, &RecoveryCache::Fits::key);
    if (found == kept.end()) {
        LayerFits made = fitInTurn(
            {*m_model, plan(recipe, job), recipe.recover, *calibrationSource(), *m_backend, job});
        if (kept.size() == keptFits)
            kept.pop_front();
        found = kept.insert(kept.end(), {recovered.key, std::move(made)});
    }
    recovered.apart = found->apart;
    recovered.overrides.resize(m_model->layers().size());
    for (const auto& [layer, made] : found->inTurn) {
        recovered.overrides[layer] = made.fitted;
        std::ranges::copy(made.notes, std::back_inserter(recovered.notes));
    }
}

Overrides Workspace::overridesFor(const std::vector<LayerSchemes>& schemes, const Job& job) const
{
    if (!m_recovered || m_recovered->overrides.empty())
        return {};
    const RecoveryKey& key = m_recovered->key;
    Overrides overrides = m_recovered->overrides;
    // Behind a layer that departs from the recipe, they would make up for errors that are not
    // there.
    const std::size_t departure = std::ranges::mismatch(schemes, key.schemes).in1 - schemes.begin();
    for (std::size_t i = departure + 1; i < schemes.size(); ++i) {
        if (!schemes[i].weights.isNone() && schemes[i].weights == key.schemes[i].weights)
            overrides[i] = fittedApart(job).at(i);
    }
    return overrides;
}

const Overrides& Workspace::fittedApart(const Job& job) const
{
    const auto lock = lockUnlessCancelled(m_recoveryCache->working, job);
    Overrides& apart = *m_recovered->apart;
    if (apart.empty()) {
        const RecoveryKey& key = m_recovered->key;
        const Plan plain =
            makePlan(*m_model, key.schemes, key.destination, calibration(job), *m_backend, job);
        const LayerFits fits =
            fitApart({*m_model, plain, key.steps, *calibrationSource(), *m_backend, job});
        apart.resize(key.schemes.size());
        for (const auto& [layer, made] : fits)
            apart[layer] = made.fitted;
    }
    return apart;
}

} // namespace quantscope
