#pragma once

#include "engine/recover/dense.h"
#include "engine/recover/input_rows.h"

namespace quantscope {

/// The choice of one layer's codes as least squares: its result on the actual inputs should be the
/// float model's. Values and codes lie as the weight does.
class LayerProblem {
public:
    /// `sample` must be finite, and have rows to fit to.
    LayerProblem(const LayerMatrix& matrix, const Tensor& weight, InputSample sample);

    /// The sum of the squares of the float result, without its bias, on the rows that judge.
    [[nodiscard]] double signal() const;

    /// Likewise of the error, with `restored` for the weight and `shift`, if any, added.
    [[nodiscard]] double noise(std::span<const float> restored, std::span<const float> shift) const;

    /// Whether those rows are others than the ones that are fitted to.
    [[nodiscard]] bool holdsOut() const { return !m_sample.heldOut.exact.empty(); }

    /// For each output channel, what cancels the mean error of `restored` and, if asked, of the
    /// input.
    [[nodiscard]] std::vector<float> meanShift(std::span<const float> restored,
                                               bool withEarlier) const;

    /// Prepares the two roundings. Where the mean error will be cancelled, they ignore it.
    void prepareRounding(bool withoutMean, const Job& job);

    /// Gives an element the code that is nearest to a value, and returns what that stands for.
    using Rounder = std::function<float(std::size_t, float)>;

    /// GPTQ: rounds column by column, and lets those that remain make up for each error.
    void roundCompensating(const Rounder& round, const Job& job) const;

    /// Descends from `codes` along the gradient that takes rounding for the identity.
    [[nodiscard]] std::vector<std::int32_t> learnRounding(const QuantParams& params,
                                                          std::vector<std::int32_t> codes,
                                                          const Job& job) const;

private:
    /// Of one group's columns.
    struct Moments {
        std::vector<Index>
            order;       ///< From the weakest column to the strongest, as the others have them.
        Matrix products; ///< Of each pair, summed over the sample. Only the lower triangle is set.
        std::optional<Cholesky> factor;
    };

    [[nodiscard]] const InputRows& judging() const
    {
        return holdsOut() ? m_sample.heldOut : m_sample.fitting;
    }

    void gatherMoments(std::size_t group, bool withoutMean, const Job& job);

    /// Much of what earlier layers lose is noise, which a regression only seems to explain. This
    /// keeps the share of its change to the weight that the judging rows bear out.
    void temperIdeal(bool withoutMean);

    LayerMatrix m_matrix;
    Tensor m_weight;
    InputSample m_sample;
    std::vector<float> m_expected; ///< Row by row of the sample.
    std::vector<double> m_exactMeans;
    std::vector<double> m_actualMeans;
    std::vector<Moments> m_moments; ///< For each group.
    std::vector<float> m_ideal;     ///< The weight that would do best if it needed no rounding.
};

} // namespace quantscope
