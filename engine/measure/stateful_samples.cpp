#include "engine/measure/stateful_samples.h"

#include "engine/data/derived_source.h"
#include "engine/data/input_matching.h"

#include <algorithm>

namespace quantscope {
namespace {

NamedTensor zerosFor(const ValueInfo& input)
{
    if (!input.shape)
        throw badInput("The data holds no ", inQuotes(input.name),
                       ", and the model does not declare its shape.");
    Shape shape = *input.shape;
    std::ranges::replace(shape, ValueInfo::anyLength, 1);
    requireSmallEnoughToMake(shape, input);
    Tensor zeros = Tensor::allocate(input.dtype, shape);
    std::ranges::fill(zeros.writable<std::byte>(), std::byte{0});
    return {input.name, zeros};
}

class SourceWithState final : public DerivedSource {
public:
    SourceWithState(std::shared_ptr<const SampleSource> source, std::shared_ptr<const Model> model,
                    SharedRuntime runtime, StateLinks links, std::vector<NamedTensor> first)
        : DerivedSource(std::move(source))
        , m_model(std::move(model))
        , m_runtime(std::move(runtime))
        , m_links(std::move(links))
        , m_first(std::move(first))
    {
    }

    [[nodiscard]] std::string fileOf(std::size_t feed) const override
    {
        return origin().fileOf(feed);
    }

    [[nodiscard]] Reader read() const override
    {
        return [this, next = origin().read(),
                run = StatefulRun(m_runtime->load(m_model->file(), Execution::Deployed),
                                  m_links)]() mutable {
            Feed feed = next();
            std::ranges::copy(run.state().empty() ? m_first : run.state(),
                              std::back_inserter(feed.inputs));
            static_cast<void>(run.next(feed.inputs, {}));
            return feed;
        };
    }

private:
    std::shared_ptr<const Model> m_model;
    SharedRuntime m_runtime;
    StateLinks m_links;
    std::vector<NamedTensor> m_first;
};

} // namespace

std::shared_ptr<const SampleSource> openSamplesWithState(DataSpec spec,
                                                         const std::shared_ptr<const Model>& model,
                                                         const SharedRuntime& runtime,
                                                         const StateLinks& links, const Job& job)
{
    requireLinkable(links, model->graph());
    spec.takesFirst = spec.takesFirst || !links.empty();
    std::exception_ptr complaint;
    try {
        return openSamples(spec, model->graph().inputs, job);
    } catch (const Error& error) {
        if (links.empty() || error.kind() != Error::Kind::BadInput)
            throw;
        complaint = std::current_exception();
    }
    std::vector<ValueInfo> others;
    std::vector<NamedTensor> first;
    for (const ValueInfo& input : model->graph().inputs) {
        if (std::ranges::count(links, input.name, &StateLink::input) == 0)
            others.push_back(input);
        else
            first.push_back(zerosFor(input));
    }
    if (others.empty())
        std::rethrow_exception(complaint);
    return std::make_shared<SourceWithState>(openSamples(spec, others, job), model, runtime, links,
                                             first);
}

} // namespace quantscope
