#include "engine/measure/generated_samples.h"

#include "engine/base/parallel.h"
#include "engine/data/cache_sizes.h"
#include "engine/data/derived_source.h"
#include "engine/data/input_roles.h"
#include "engine/data/text_config.h"
#include "engine/measure/generator.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <numeric>

namespace quantscope {
namespace {

class SourceWithAnswers final : public DerivedSource {
public:
    SourceWithAnswers(std::shared_ptr<const SampleSource> source, const Evaluator& evaluator)
        : DerivedSource(std::move(source))
        , m_evaluator(evaluator.on(nullptr))
        , m_config(generationConfigOf(modelPathOf(*evaluator.model())))
        , m_answers(feedCount())
    {
        const Model& model = *evaluator.model();
        const std::vector<ValueInfo> inputs = withCacheSizes(model.graph().inputs, model);
        m_decoder.inputs.assign(inputs.begin()
                                    + std::ssize(model.seq2seq()->parts.front().file.graph.inputs),
                                inputs.end());
        for (const ValueInfo& input : m_decoder.inputs) {
            if (roleOf(input) != InputRole::Cache)
                continue;
            // The first step reads none of the cache, so any length will do where one is open.
            Shape shape = input.shape.value_or(Shape(4, 1));
            std::ranges::replace(shape, ValueInfo::anyLength, 1);
            shape[shape.size() - 2] = 0;
            m_emptyCache.push_back({input.name, Tensor::allocate(input.dtype, shape)});
        }
    }

    [[nodiscard]] std::string fileOf(std::size_t feed) const override
    {
        return origin().fileOf(feed);
    }

    [[nodiscard]] std::vector<std::string> remarks() const override
    {
        std::vector<std::string> all = origin().remarks();
        if (!m_config.unapplied.empty())
            all.push_back(concat("Answers come from greedy search, without the model's ",
                                 listOf(m_config.unapplied), '.'));
        return all;
    }

    [[nodiscard]] Reader read() const override
    {
        std::vector<std::size_t> places(feedCount());
        std::iota(places.begin(), places.end(), 0);
        return readAt(std::move(places));
    }

    [[nodiscard]] Reader readAt(std::vector<std::size_t> places) const override
    {
        return [this, next = origin().readAt(places), places, done = std::size_t{0},
                ready = std::deque<Feed>()]() mutable {
            if (ready.empty()) {
                // Answers that are still to be generated share the threads.
                const std::size_t width = answerAt(places.at(done)).empty()
                    ? std::min({threadCount(), maxFeedsInFlight, places.size() - done})
                    : 1;
                ready.resize(width);
                std::ranges::generate(ready, std::ref(next));
                parallelFor(width, [&](std::size_t i) { complete(ready[i], places[done + i]); });
                done += width;
            }
            Feed feed = std::move(ready.front());
            ready.pop_front();
            return feed;
        };
    }

private:
    [[nodiscard]] std::vector<std::int64_t> answerAt(std::size_t place) const
    {
        const std::scoped_lock lock(m_remembering);
        return m_answers.at(place);
    }

    void complete(Feed& feed, std::size_t place) const
    {
        std::vector<std::int64_t> tokens = answerAt(place);
        if (tokens.empty()) {
            std::vector<NamedTensor> inputs = feed.inputs;
            std::ranges::copy(m_emptyCache, std::back_inserter(inputs));
            tokens = dynamic_cast<const Generator&>(*m_evaluator.referenceSession({}))
                         .generate(inputs, {});
            tokens.pop_back(); // The last token is chosen, and never read.
            const std::scoped_lock lock(m_remembering);
            m_answers[place] = tokens;
        }
        std::ranges::move(Decoding(m_decoder, m_decoder, m_emptyCache).inputsFor(tokens),
                          std::back_inserter(feed.inputs));
    }

    Evaluator m_evaluator;
    GenerationConfig m_config;
    DecoderSession m_decoder; ///< It has only the decoder's inputs in the joined graph.
    std::vector<NamedTensor> m_emptyCache;
    mutable std::mutex m_remembering;
    mutable std::vector<std::vector<std::int64_t>> m_answers;
};

} // namespace

std::shared_ptr<const SampleSource> openWithAnswers(const DataSpec& spec,
                                                    const Evaluator& evaluator, const Job& job)
{
    if (!spec.labels.empty())
        throw badInput("A model that generates has no classes, so it takes no labels.");
    // Answers differ in length, so each sample is a feed of its own.
    std::vector<ValueInfo> inputs = evaluator.model()->seq2seq()->parts.front().file.graph.inputs;
    for (ValueInfo& input : inputs) {
        if (input.shape && !input.shape->empty())
            input.shape->front() = 1;
    }
    return std::make_shared<SourceWithAnswers>(openSamples(spec, inputs, job), evaluator);
}

} // namespace quantscope
