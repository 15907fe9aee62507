#pragma once

#include <algorithm>
#include <cmath>
#include <span>

namespace quantscope {

/// The distribution over the vocabulary at one position.
struct TokenOdds {
    explicit TokenOdds(std::span<const float> row)
        : logits(row)
        , top(std::ranges::max_element(row) - row.begin())
    {
        double sum = 0;
        for (const float logit : row)
            sum += std::exp(logit - row[top]);
        logTotal = row[top] + std::log(sum);
    }

    [[nodiscard]] double logOf(std::size_t token) const { return logits[token] - logTotal; }

    /// The KL divergence of `other` from this, in nats.
    [[nodiscard]] double divergenceOf(const TokenOdds& other) const
    {
        double sum = 0;
        for (std::size_t token = 0; token < logits.size(); ++token) {
            if (const float chance = std::exp(static_cast<float>(logOf(token))); chance > 0)
                sum += chance * (logOf(token) - other.logOf(token));
        }
        return sum;
    }

    std::span<const float> logits;
    std::size_t top;
    double logTotal = 0;
};

} // namespace quantscope
