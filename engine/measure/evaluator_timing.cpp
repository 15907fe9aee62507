// The part of the Evaluator that times a candidate.

#include "engine/data/cache_sizes.h"
#include "engine/data/input_roles.h"
#include "engine/measure/evaluator.h"
#include "engine/measure/float_session.h"
#include "engine/measure/node_times.h"

#include <algorithm>

namespace quantscope {

Evaluator::TimedInputs Evaluator::timedInputs(const Job& job, Phase phase) const
{
    const std::vector<NamedTensor> real =
        m_samples ? m_samples->read()().inputs : std::vector<NamedTensor>();
    const Tensor* cache = findInput(real, InputRole::Cache);
    const bool isOtherPhase = cache != nullptr && findInput(real, InputRole::Tokens) != nullptr
        && (cache->size() == 0) != (phase == Phase::Prompt);
    if (!m_samples || isOtherPhase) {
        if (std::optional<std::vector<NamedTensor>> inputs = m_reference->madeUpInputs(phase, job))
            return {*std::move(inputs), true};
    }
    if (!m_samples) {
        requireCacheSizes(withCacheSizes(m_model->graph().inputs, *m_model));
        throw badInput(
            "No inputs could be made up that the model runs on, so timing it needs data.");
    }
    return {real, false};
}

Latency Evaluator::time(const Session& candidate, const Job& job, bool withPrompt) const
{
    const auto timeIn = [&](Phase phase) {
        const auto [inputs, isMadeUp] = timedInputs(job, phase);
        Latency latency = measureLatency(referenceSession(job), candidate, inputs, job);
        latency.madeUpInputs = isMadeUp ? describeShapes(inputs) : "";
        latency.provider = m_runtime->info().provider;
        return latency;
    };
    Latency latency = timeIn(Phase::NextToken);
    const std::vector<ValueInfo>& inputs = m_model->graph().inputs;
    if (withPrompt && hasCache(inputs) && std::ranges::count(inputs, InputRole::Tokens, roleOf) > 0
        && m_reference->madeUpInputs(Phase::Prompt, job)
        && m_reference->madeUpInputs(Phase::NextToken, job))
        latency.prompt = std::make_shared<Latency>(timeIn(Phase::Prompt));
    m_model->requireUnchanged();
    returnToBudget();
    return latency;
}

std::vector<NodeTime> Evaluator::profile(const GraphFile& candidate, const OriginMap& origins,
                                         const Job& job) const
{
    return measureNodeTimes(*m_runtime, *m_model, candidate, origins, timedInputs(job).inputs, job);
}

} // namespace quantscope
