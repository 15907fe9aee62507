#include "engine/compat/comparing.h"

#include "engine/base/parallel.h"
#include "engine/measure/evaluator.h"
#include "engine/measure/segments.h"
#include "engine/workspace/file_comparison.h"

namespace quantscope {
namespace {

/// It owns neither the model nor the samples, and is used once, so it caches nothing.
Evaluator borrowedEvaluator(const Model& model, const SampleSource& source, const StateLinks& state)
{
    const std::shared_ptr<void> noOwner;
    return {{noOwner, &model}, {noOwner, &source}, state, 0};
}

} // namespace

Comparison compareOutputs(const Model& model, const Session& reference, const Session& candidate,
                          const SampleSource& source, const Job& job, const StateLinks& state)
{
    return borrowedEvaluator(model, source, state)
        .withReference(reference)
        .measure(candidate, Execution::Deployed, job);
}

std::vector<NamedAgreement> compareValues(const Model& model, const GraphFile& quantized,
                                          const std::vector<ValuePair>& pairs,
                                          const SampleSource& source, const Job& job,
                                          const StateLinks& state)
{
    return borrowedEvaluator(model, source, state).compareValues(quantized, pairs, job);
}

std::vector<NamedAgreement> compareLayers(const Model& model, const Audit& audit,
                                          const SampleSource& source, const Job& job,
                                          const StateLinks& state)
{
    return compareValues(model, audit.file(), probedValues(model, audit), source, job, state);
}

std::vector<std::vector<Tensor>> Segments::run(GraphFile changed, Execution execution,
                                               const Job& job) const
{
    const auto outputsOf = load(std::move(changed), execution, job);
    std::vector<std::vector<Tensor>> results(m_values.size());
    parallelFor(
        results.size(), [&](std::size_t feed) { results[feed] = outputsOf(feed); },
        maxFeedsInFlight);
    return results;
}

} // namespace quantscope
