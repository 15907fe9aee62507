#pragma once

#include "engine/tensor/tensor.h"

#include <map>
#include <mutex>
#include <optional>

namespace quantscope {

/// The float model's outputs for as many feeds as fit a budget. Any thread may use it.
class OutputCache {
public:
    explicit OutputCache(std::size_t budget)
        : m_budget(budget)
    {
    }

    [[nodiscard]] std::optional<std::vector<Tensor>> find(std::size_t feed) const;

    /// Keeps a copy of the outputs, unless that would pass the budget.
    void offer(std::size_t feed, const std::vector<Tensor>& outputs);

    [[nodiscard]] std::size_t feeds() const;
    [[nodiscard]] std::size_t bytes() const;

private:
    mutable std::mutex m_mutex;
    std::size_t m_budget;
    std::size_t m_bytes = 0;
    std::map<std::size_t, std::vector<Tensor>> m_outputs;
};

} // namespace quantscope
