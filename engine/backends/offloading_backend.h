#pragma once

#include "engine/backends/backend.h"

#include <atomic>
#include <mutex>

namespace quantscope {

/// Gets a sentence for the user. It may be called from any thread.
using NoticeHandler = std::function<void(const std::string&)>;

/// A back end with memory of its own.
class GpuBackend : public Backend {
public:
    /// Whether the tensor is in that memory already.
    [[nodiscard]] virtual bool holds(const Tensor& tensor) const = 0;
};

/// Shares work out between the CPU and a GPU. The GPU is not touched until there is work for it,
/// and gets none before it has agreed with the CPU on a short test.
class OffloadingBackend final : public Backend {
public:
    enum class Policy {
        WherePays, ///< After a fault of the GPU, a notice is given and the CPU does everything.
        Always,    ///< A fault of the GPU is an error.
    };

    OffloadingBackend(std::shared_ptr<const Backend> cpu, std::shared_ptr<const GpuBackend> gpu,
                      Policy policy, NoticeHandler onNotice = {});

    [[nodiscard]] std::string description() const override;

protected:
    [[nodiscard]] GroupRanges findRanges(const Tensor& tensor,
                                         const Grouping& grouping) const override;
    [[nodiscard]] Tensor encode(const Tensor& tensor, const QuantParams& params) const override;
    [[nodiscard]] Tensor decode(const QuantizedTensor& quantized) const override;
    void searchMse(const Tensor& tensor, const Quantizer& quantizer, GroupRanges& ranges,
                   const Job& job) const override;
    void gather(const Tensor& tensor, const QuantParams& params, const Grouping& channels,
                Measurement& result) const override;
    void addToSummary(const Tensor& tensor, ValueSummary& summary) const override;
    [[nodiscard]] std::optional<QuantizedTensor> encodeMinMax(
        const Tensor& tensor, const Quantizer& quantizer) const override;

private:
    enum class State { Untried, Trusted, Failed };

    /// Whether work that costs the CPU as much as `passes` reads of the tensor should go to the
    /// GPU.
    [[nodiscard]] bool pays(const Tensor& tensor, std::size_t passes) const;

    /// Calls `work` with the GPU if `wanted`, and with the CPU otherwise or after a fault.
    template <typename Work>
    auto run(bool wanted, const Work& work) const;

    std::shared_ptr<const Backend> m_cpu;
    std::shared_ptr<const GpuBackend> m_gpu;
    Policy m_policy;
    NoticeHandler m_onNotice;
    mutable std::mutex m_checking;
    mutable std::atomic<State> m_state = State::Untried;
    mutable std::atomic<std::uint64_t> m_offeredWork = 0;
};

} // namespace quantscope
