#include "engine/backends/offloading_backend.h"

#include <algorithm>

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

/// Throws unless the two give the same codes, scales and counts, on every kind of kernel.
void checkAgainst(const Backend& trusted, const Backend& tried)
{
    std::vector<float> values(std::size_t{36} * 132);
    for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = static_cast<float>(static_cast<int>(i * 7919 % 2003) - 900) * 0.05F
            / static_cast<float>(1 + (i % 7));
    const Tensor tensor = Tensor::from({36, 132}, values);
    const MeasureRequest request{0, Binning::over(-60, 60, 64), Binning::over(-60, 60, 64),
                                 Binning::over(-1, 1, 64)};
    const auto resultsOf = [&](const Backend& backend, const char* scheme, Convention convention) {
        const QuantizedTensor quantized =
            backend.quantize(tensor,
                             Quantizer::fit(parseScheme(scheme, Role::Weight), Role::Weight,
                                            tensor.shape(), {0, 1}, convention));
        const Measurement measured = backend.measure(tensor, quantized.params, request);
        const Tensor restored = backend.dequantize(quantized);
        ValueSummary summary;
        backend.summarize(restored, summary);
        return std::pair(std::tuple(quantized.params, unpackCodes(quantized.codes), measured.values,
                                    measured.dequantized, measured.errors, summary.bins()),
                         measured.totals.noise);
    };
    for (const auto& [scheme, convention] :
         std::initializer_list<std::pair<const char*, Convention>>{
             {"int8:channel", Convention::Onnx},
             {"uint8:channel@1", Convention::Onnx},
             {"int4:channel:mse", Convention::Onnx},
             {"uint4:block32@0:mse", Convention::Onnx},
             {"nvfp4", Convention::Onnx},
             {"int2:channel", Convention::Onnx},
             {"uint8:tensor", Convention::PyTorch},
             {"int16:channel", Convention::ModelOpt}}) {
        const auto [expected, expectedNoise] = resultsOf(trusted, scheme, convention);
        const auto [actual, actualNoise] = resultsOf(tried, scheme, convention);
        if (actual != expected
            || !(std::abs(actualNoise - expectedNoise) <= Backend::sumTolerance * expectedNoise))
            throw failure("The GPU failed its self-check: its results for ", scheme,
                          " differ from the CPU's.");
    }
}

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
