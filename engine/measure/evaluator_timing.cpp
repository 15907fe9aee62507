// The part of the Evaluator that times a candidate.

#include "engine/data/cache_sizes.h"
#include "engine/data/input_roles.h"
#include "engine/measure/evaluator.h"
#include "engine/measure/float_session.h"
#include "engine/measure/generator.h"
#include "engine/measure/node_times.h"

#include <algorithm>

namespace quantscope {

Evaluator::TimedInputs Evaluator::timedInputs(const Job& job, Phase phase) const
{
    // The time of an encoder-decoder model is that of a whole answer, from its prompt on.
    phase = m_model->seq2seq() != nullptr ? Phase::Prompt : phase;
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
    if (withPrompt && isDecoder(inputs) && m_model->seq2seq() == nullptr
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
    const std::vector<NamedTensor> inputs = timedInputs(job).inputs;
    const Seq2Seq* seq2seq = m_model->seq2seq();
    if (seq2seq == nullptr)
        return measureNodeTimes(*m_runtime, *m_model, {{m_model->file(), candidate, inputs}},
                                origins, job);
    std::vector<ModelPart> passes{seq2seq->parts[0], seq2seq->parts[1], seq2seq->parts.back()};
    passes[1].role = ModelPart::Role::FirstDecoder;
    passes[2].role = ModelPart::Role::CachedDecoder;
    const std::vector<ModelPart> before = splitParts(m_model->file(), passes);
    const std::vector<ModelPart> after = splitParts(candidate, passes);
    std::vector<ProfiledGraph> graphs;
    for (auto& [given, runs] :
         dynamic_cast<const Generator&>(*referenceSession(job)).stagesOf(inputs, job))
        graphs.push_back(
            {before[graphs.size()].file, after[graphs.size()].file, std::move(given), runs});
    return measureNodeTimes(*m_runtime, *m_model, graphs, origins, job);
}

} // namespace quantscope
