#include "engine/backends/offloading_backend.h"

#include "engine/backends/self_check.h"

namespace quantscope {
namespace {

// Sending a tensor to the GPU takes about as long as a few reads of it by the CPU, so only work
// that costs many reads gains. The costs below are in such reads.
constexpr std::size_t searchPasses = 100;
constexpr std::size_t histogramPasses = 6;

/// Below this, starting the kernels and waiting for them outweighs the work.
constexpr std::size_t minElements = std::size_t{1} << 20U;

/// Starting a GPU takes about as long as the CPU does to read this many elements. It is started
/// once it could have been given that much, which at worst doubles the time of the better choice.
constexpr std::uint64_t startingCost = std::uint64_t{1} << 30U;

} // namespace

OffloadingBackend::OffloadingBackend(std::shared_ptr<const Backend> cpu,
                                     std::shared_ptr<const GpuBackend> gpu, Policy policy,
                                     NoticeHandler onNotice)
    : m_cpu(std::move(cpu))
    , m_gpu(std::move(gpu))
    , m_policy(policy)
    , m_onNotice(std::move(onNotice))
{
}

std::string OffloadingBackend::description() const
{
    if (m_policy == Policy::Always)
        return m_gpu->description();
    return m_state == State::Failed ? m_cpu->description()
                                    : concat(m_cpu->description(), " and ", m_gpu->description());
}

bool OffloadingBackend::pays(const Tensor& tensor, std::size_t passes) const
{
    if (tensor.size() < minElements)
        return false;
    if (passes == 1)
        return m_state == State::Trusted && m_gpu->holds(tensor);
    return (m_offeredWork += tensor.size() * passes) >= startingCost;
}

template <typename Work>
auto OffloadingBackend::run(bool wanted, const Work& work) const
{
    if (m_policy == Policy::WherePays && (!wanted || m_state == State::Failed))
        return work(*m_cpu);
    try {
        if (m_state != State::Trusted) {
            const std::scoped_lock lock(m_checking);
            if (m_state == State::Untried) {
                checkAgainst(*m_cpu, *m_gpu);
                m_state = State::Trusted;
            }
        }
        return work(*m_gpu);
    } catch (const Error& error) {
        if (m_policy == Policy::Always || error.kind() != Error::Kind::Failure)
            throw;
        if (m_state.exchange(State::Failed) != State::Failed && m_onNotice)
            m_onNotice(concat(error.what(), " The CPU does the work instead."));
    }
    return work(*m_cpu);
}

GroupRanges OffloadingBackend::findRanges(const Tensor& tensor, const Grouping& grouping) const
{
    return run(pays(tensor, 1),
               [&](const Backend& backend) { return backend.findRanges(tensor, grouping); });
}

// Fetching codes or values from the GPU takes as long as the CPU does to compute them.

Tensor OffloadingBackend::encode(const Tensor& tensor, const QuantParams& params) const
{
    return run(false, [&](const Backend& backend) { return backend.encode(tensor, params); });
}

Tensor OffloadingBackend::decode(const QuantizedTensor& quantized) const
{
    return run(false, [&](const Backend& backend) { return backend.decode(quantized); });
}

std::optional<QuantizedTensor> OffloadingBackend::encodeMinMax(const Tensor& tensor,
                                                               const Quantizer& quantizer) const
{
    return run(false,
               [&](const Backend& backend) { return backend.encodeMinMax(tensor, quantizer); });
}

void OffloadingBackend::addToSummary(const Tensor& tensor, ValueSummary& summary) const
{
    run(false, [&](const Backend& backend) { backend.addToSummary(tensor, summary); });
}

// These two work on copies, since a fault may strike half way.

void OffloadingBackend::searchMse(const Tensor& tensor, const Quantizer& quantizer,
                                  GroupRanges& ranges, const Job& job) const
{
    ranges = run(pays(tensor, searchPasses), [&](const Backend& backend) {
        GroupRanges narrowed = ranges;
        backend.searchMse(tensor, quantizer, narrowed, job);
        return narrowed;
    });
}

void OffloadingBackend::gather(const Tensor& tensor, const QuantParams& params,
                               const Grouping& channels, Measurement& result) const
{
    result = run(pays(tensor, result.values.counts.empty() ? 1 : histogramPasses),
                 [&](const Backend& backend) {
                     Measurement filled = result;
                     backend.gather(tensor, params, channels, filled);
                     return filled;
                 });
}

} // namespace quantscope
