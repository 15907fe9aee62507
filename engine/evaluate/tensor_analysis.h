#pragma once

#include "engine/calibrate/activation_summary.h"

namespace quantscope {

/// A figure for each channel, or for each run of `step` channels where there are too many to draw.
/// Keeping a run's least and greatest keeps its outliers. NaN stands where there is no figure.
struct ChannelSeries {
    static constexpr std::size_t maxPoints = 2048;

    std::size_t channels = 0;
    std::size_t step = 1;
    std::vector<double> least;
    std::vector<double> greatest;

    ChannelSeries() = default;
    explicit ChannelSeries(std::size_t channelCount);

    /// Ignores a value that is not finite.
    void add(std::size_t channel, double value);
};

enum class Detail {
    Figures,
    Plots,
    Conventions, ///< The plots, and how a weight's codes differ between the conventions.
};

/// Where another convention gives a weight other codes.
struct Disagreement {
    std::uint64_t count = 0;
    Histogram values;     ///< Of those weights.
    std::string obstacle; ///< A sentence, where that convention gives no codes at all.
};

/// What one scheme does to one tensor. Its size does not grow with the tensor's.
struct TensorAnalysis {
    static constexpr std::uint32_t histogramBins = 2048;

    Scheme scheme;
    ErrorStats stats;
    double bitsPerElement = 32; ///< With scales and zero points counted.
    bool estimated = false;     ///< Measured on a sample of the values.
    Range range;                ///< Of the float values.
    Range representable;        ///< The widest reach of any group's codes.
    std::size_t scaleCount = 0; ///< 0 where the scheme is `none`.

    // The rest is filled in for Detail::Plots; for `none`, only `values`.

    Histogram values;      ///< The bins depend on the tensor alone, not on the scheme.
    Histogram dequantized; ///< In the same bins.
    Histogram errors;
    Histogram logScales; ///< Of the scales' base-10 logarithms.
    ChannelSeries scales;
    ChannelSeries rmsError;
    ChannelSeries sqnrDb;

    std::array<Disagreement, allConventions.size()> unlike; ///< By convention.
};

/// Exact, with the very parameters that an export would store. No quantizer means `none`.
[[nodiscard]] TensorAnalysis analyzeWeight(const Tensor& weight, const TensorAxes& axes,
                                           const std::optional<Quantizer>& quantizer, Detail detail,
                                           const Backend& backend, const Job& job = {});

/// Of codes that some tool has made, however it rounded. If there is one of `gains` for each
/// channel, they scale the dequantized values.
[[nodiscard]] TensorAnalysis analyzeStored(const Tensor& weight,
                                           std::optional<std::int64_t> channelAxis,
                                           const QuantizedTensor& stored,
                                           std::span<const double> gains, Detail detail);

/// Of an activation under the one scale that some tool has chosen.
[[nodiscard]] TensorAnalysis analyzeStored(const ActivationSummary& summary,
                                           const QuantParams& params, Detail detail,
                                           const Backend& backend);

/// What can be told of the scheme that gave these parameters.
[[nodiscard]] Quantizer quantizerOf(const QuantParams& params,
                                    std::optional<std::int64_t> channelAxis = {});

/// From the summary alone. `whyNotQuantizable()` must accept the scheme, unless it is `none`.
[[nodiscard]] TensorAnalysis analyzeActivation(const ActivationSummary& summary,
                                               const Scheme& scheme, Detail detail,
                                               const Backend& backend);

} // namespace quantscope
