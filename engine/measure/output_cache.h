#pragma once

#include "engine/measure/memory_budget.h"
#include "engine/tensor/tensor.h"

#include <map>

namespace quantscope {

/// The float model's outputs for as many feeds as the budget has room for. Any thread may use it.
class OutputCache {
public:
    using Outputs = std::map<std::size_t, std::vector<Tensor>>;

    explicit OutputCache(std::shared_ptr<MemoryBudget> budget);

    /// Returns what it holds, by feed. That stays valid if the cache is evicted meanwhile.
    [[nodiscard]] Outputs contents();

    /// Keeps a copy of the outputs if there is room, and returns whether it has them.
    bool offer(std::size_t feed, const std::vector<Tensor>& outputs);

    [[nodiscard]] std::size_t feeds() const;

private:
    mutable std::mutex m_mutex; ///< It is never held while the budget is asked.
    Outputs m_outputs;
    MemoryBudget::Share m_share; ///< It comes last, so that nothing evicts a half-destroyed cache.
};

} // namespace quantscope
