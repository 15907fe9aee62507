#pragma once

#include "engine/analysis/closeup.h"
#include "engine/calibrate/activation_summary.h"

namespace quantscope {

enum class Detail {
    Figures,
    Plots,
    Conventions, ///< The plots, and how a weight's codes differ between the conventions.
};

/// How much of an analysis is wanted.
struct Scope {
    Detail detail;
    CloseupRequest closeup; ///< Not for Detail::Figures.
    /// If it is set, this input or result of the layer takes the place of `Part::Input`.
    std::string activation;

    Scope(Detail wanted, CloseupRequest request = {})
        : detail(wanted)
        , closeup(request)
    {
    }

    bool operator==(const Scope&) const = default;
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
    Closeup closeup;
    float finestStep = 0; ///< Between two codes of any group; known for Detail::Figures too.
};

/// Exact, with the very parameters that an export would store. No quantizer means `none`.
/// `fitted`, if given, are codes in place of the nearest ones.
[[nodiscard]] TensorAnalysis analyzeWeight(const Tensor& weight, const TensorAxes& axes,
                                           const std::optional<Quantizer>& quantizer,
                                           const Scope& scope, const Backend& backend,
                                           const Job& job = {},
                                           const QuantizedTensor* fitted = nullptr);

/// Of codes that some tool has made, however it rounded. If there is one of `gains` for each
/// channel, they scale the dequantized values.
[[nodiscard]] TensorAnalysis analyzeStored(const Tensor& weight,
                                           std::optional<std::int64_t> channelAxis,
                                           const QuantizedTensor& stored,
                                           std::span<const double> gains, Detail detail);

/// Of blocks of one of ggml's types, whoever has made them.
[[nodiscard]] TensorAnalysis analyzeBlocks(const Tensor& weight,
                                           std::optional<std::int64_t> channelAxis,
                                           const QuantizedTensor& blocks, const Scope& scope);

/// Of an activation under the one scale that some tool has chosen.
[[nodiscard]] TensorAnalysis analyzeStored(const ActivationSummary& summary,
                                           const QuantParams& params, Detail detail,
                                           const Backend& backend);

/// What can be told of the scheme that gave these parameters.
[[nodiscard]] Quantizer quantizerOf(const QuantParams& params,
                                    std::optional<std::int64_t> channelAxis = {});

/// The summary's sampled rows, rounded by every stage of the scheme.
[[nodiscard]] Tensor restoredRows(const ActivationSummary& summary, const Scheme& scheme,
                                  const Backend& backend);

/// From the summary alone. `whyNotQuantizable()` must accept the scheme, unless it is `none`.
[[nodiscard]] TensorAnalysis analyzeActivation(const ActivationSummary& summary,
                                               const Scheme& scheme, const Scope& scope,
                                               const Backend& backend);

} // namespace quantscope
