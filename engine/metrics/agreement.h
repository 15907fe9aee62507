#pragma once

#include "engine/data/sample_source.h"
#include "engine/quant/error_stats.h"

#include <array>

namespace quantscope {

/// How closely one value of a quantized model follows the float model's, pooled over feeds.
class Agreement {
public:
    Agreement() = default;

    /// For one feed. Rows that only pad its batch are left out.
    Agreement(const Tensor& expected, const Tensor& actual, const Feed& feed);

    /// Of squared values, squared errors, products, and the quantized model's squared values.
    using Sums = std::array<double, 4>;
    explicit Agreement(const Sums& sums)
        : m_signal(sums[0])
        , m_noise(sums[1])
        , m_product(sums[2])
        , m_actualEnergy(sums[3])
    {
    }
    [[nodiscard]] Sums sums() const { return {m_signal, m_noise, m_product, m_actualEnergy}; }

    void merge(const Agreement& other);

    /// Of the feeds whose shapes agree. With none, the status is Unmatched.
    [[nodiscard]] Sqnr sqnr() const;

    /// What other samples of the kind can be expected to give at least. Two standard errors are
    /// added to the noise and, for probabilities, the error of one more answer that is a tie: a
    /// softmax hides the error of confident answers, and few samples may hold no other.
    [[nodiscard]] Sqnr cautiousSqnr() const;

    /// Unset where either value is all zero or not finite.
    [[nodiscard]] std::optional<double> cosine() const;
    [[nodiscard]] bool shapesDiffered() const { return m_unmatched > 0; }
    [[nodiscard]] std::size_t unmatchedSamples() const { return m_unmatched; }

    /// Whether the value does not depend on the model's inputs, and so says nothing of its quality.
    [[nodiscard]] bool isConstant() const { return m_isConstant; }
    void markConstant() { m_isConstant = true; }

private:
    double m_signal = 0;
    double m_noise = 0;
    double m_product = 0;
    double m_actualEnergy = 0;
    double m_feeds = 0;
    double m_squaredNoise = 0; ///< Each feed's, added up.
    double m_tieNoise = 0;     ///< Each feed's mean, added up.
    std::size_t m_unmatched = 0;
    bool m_isConstant = false;
};

/// One sample's part of `value`; all of it where the first axis is not the batch.
[[nodiscard]] Tensor samplePart(const Tensor& value, const Feed& feed, std::size_t sample);

/// `value` without the rows that only pad the feed's batch.
[[nodiscard]] Tensor withoutPadding(const Tensor& value, const Feed& feed);

} // namespace quantscope
