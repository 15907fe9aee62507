#pragma once

#include "engine/base/job.h"
#include "engine/quant/error_stats.h"
#include "engine/quant/histogram.h"
#include "engine/quant/quantizer.h"
#include "engine/quant/value_summary.h"

namespace quantscope {

/// What one pass over a tensor should gather besides the totals.
struct MeasureRequest {
    std::optional<std::int64_t> channelAxis; ///< Unset: the tensor is one channel.
    std::optional<Binning> values;
    std::optional<Binning> dequantized;
    std::optional<Binning> errors;
};

struct Measurement {
    ErrorStats totals;
    std::vector<double> channelSignal; ///< Sums of squares, as in ErrorStats.
    std::vector<double> channelNoise;
    Histogram values;
    Histogram dequantized;
    Histogram errors;

    /// All zero, with room for what `request` asks.
    [[nodiscard]] static Measurement blank(const MeasureRequest& request, std::size_t channels);
};

/// The kernels of quantization on one device.
///
/// Input is float32, float16 or bfloat16 and need not be aligned for vectors.
/// Ranges, scales, codes and counts are
/// the same on every back end, bit for bit; floating-point sums agree to rounding error and do not
/// depend on the thread count. A back end may be called from several threads at once.
class Backend {
public:
    /// How far, relative to their size, two back ends' sums of squares may differ.
    static constexpr double sumTolerance = 1e-6;

    Backend() = default;
    virtual ~Backend() = default;
    Backend(const Backend&) = delete;
    Backend& operator=(const Backend&) = delete;

    /// For people: "CPU (AVX2)".
    [[nodiscard]] virtual std::string description() const = 0;

    [[nodiscard]] GroupRanges ranges(const Tensor& tensor, const Grouping& grouping) const;

    /// Narrows `full`, the tensor's `ranges()`, by the quantizer's range method.
    /// Throws if the tensor holds NaN or infinity.
    [[nodiscard]] QuantParams chooseParams(const Tensor& tensor, const Quantizer& quantizer,
                                           GroupRanges full, const Job& job = {}) const;

    /// Chooses the parameters and rounds. Throws if the tensor holds NaN or infinity.
    [[nodiscard]] QuantizedTensor quantize(const Tensor& tensor, const Quantizer& quantizer,
                                           const Job& job = {}) const;

    /// Rounds with given parameters. Infinities saturate, and NaN becomes what `Codec` makes of it.
    [[nodiscard]] QuantizedTensor quantize(const Tensor& tensor, QuantParams params) const;

    /// As float32.
    [[nodiscard]] Tensor dequantize(const QuantizedTensor& quantized) const;

    /// Rounds, compares and counts in one pass, without making a dequantized copy.
    [[nodiscard]] Measurement measure(const Tensor& tensor, const QuantParams& params,
                                      const MeasureRequest& request) const;

    /// Adds the tensor's values to `summary`.
    void summarize(const Tensor& tensor, ValueSummary& summary) const;

protected:
    friend class OffloadingBackend;

    // The public functions check their arguments and deal with empty tensors before calling these.

    [[nodiscard]] virtual GroupRanges findRanges(const Tensor& tensor,
                                                 const Grouping& grouping) const = 0;
    [[nodiscard]] virtual Tensor encode(const Tensor& tensor, const QuantParams& params) const = 0;
    [[nodiscard]] virtual Tensor decode(const QuantizedTensor& quantized) const = 0;

    /// Replaces each group's full range with the result of `searchMseRange()`.
    virtual void searchMse(const Tensor& tensor, const Quantizer& quantizer, GroupRanges& ranges,
                           const Job& job) const = 0;

    /// Fills `result`, which is blank, but for the totals' count, signal and noise.
    virtual void gather(const Tensor& tensor, const QuantParams& params, const Grouping& channels,
                        Measurement& result) const = 0;

    virtual void addToSummary(const Tensor& tensor, ValueSummary& summary) const;

    /// Finds minmax ranges and rounds as ONNX does, in one pass over memory. Returns nothing where
    /// the back end has no such pass for this layout, or met a value that is not finite.
    [[nodiscard]] virtual std::optional<QuantizedTensor> encodeMinMax(
        const Tensor& tensor, const Quantizer& quantizer) const;
};

} // namespace quantscope
