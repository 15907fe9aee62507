// The part of the Evaluator that compares the values inside two models.

#include "engine/measure/evaluator.h"
#include "engine/runtime/true_float16.h"

namespace quantscope {

std::vector<NamedAgreement> Evaluator::compareValues(const GraphFile& quantized,
                                                     const std::vector<ValuePair>& pairs,
                                                     const Job& job) const
{
    if (pairs.empty())
        return {};
    std::vector<NamedAgreement> results;
    std::vector<std::string> inFloat;
    std::vector<std::string> inQuantized;
    for (const ValuePair& pair : pairs) {
        results.push_back({pair.label, {}});
        inFloat.push_back(pair.inFloat);
        inQuantized.push_back(pair.inQuantized);
    }
    job.report("Loading the models into " + m_runtime->info().name);
    StatefulRun reference(m_runtime->load(m_model->file(), Execution::Deployed, job, inFloat),
                          m_state);
    const bool isNarrowed = computesInFloat16(quantized) && !computesInFloat16(m_model->file());
    StatefulRun candidate(m_runtime->load(quantized,
                                          isNarrowed ? Execution::Rounded : Execution::Exact, job,
                                          inQuantized),
                          m_state);
    forEach("Comparing layers", job, [&](std::size_t /*index*/, const Feed& feed) {
        const std::vector<Tensor> expected = reference.next(feed.inputs, inFloat, job);
        const std::vector<Tensor> actual = candidate.next(feed.inputs, inQuantized, job);
        std::vector<Agreement> found;
        found.reserve(expected.size());
        // A fusion can leave an inner value in another shape.
        for (std::size_t i = 0; i < expected.size(); ++i)
            found.emplace_back(expected[i],
                               actual[i].size() == expected[i].size()
                                   ? actual[i].reshaped(expected[i].shape())
                                   : actual[i],
                               feed);
        return [&results, found = std::move(found)] {
            for (std::size_t i = 0; i < found.size(); ++i)
                results[i].agreement.merge(found[i]);
        };
    });
    return results;
}

std::vector<std::optional<Sqnr>> Evaluator::sqnrByLayer(const Model& source,
                                                        const GraphFile& quantized,
                                                        const Job& job) const
{
    const GraphIndex index(quantized.graph);
    std::vector<ValuePair> pairs;
    std::vector<std::size_t> owners;
    for (std::size_t i = 0; i < source.layers().size(); ++i) {
        // A QLinear operator's result has had its Relu already, so the later value is compared.
        const Layer& layer = source.layers()[i];
        const std::string& value = index.producer(layer.output) ? layer.output : layer.result;
        if (index.producer(value) && m_model->index().producer(value)) {
            pairs.push_back({layer.id, value, value});
            owners.push_back(i);
        }
    }
    std::vector<std::optional<Sqnr>> result(source.layers().size());
    for (std::size_t i = 0; const NamedAgreement& found : compareValues(quantized, pairs, job))
        result[owners[i++]] = found.agreement.sqnr();
    return result;
}

} // namespace quantscope
