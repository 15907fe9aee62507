#pragma once

#include "engine/backends/cuda/resources.h"
#include "engine/tensor/tensor.h"

#include <list>

namespace quantscope::cuda {

/// Copies of tensors on the device, within a budget. The one unused for longest goes first.
///
/// A copy does not keep its tensor alive, and is dropped once that is gone. A view of someone
/// else's memory gets no copy, since its values may change.
class ResidentTensors {
public:
    /// Shared, so that work under way outlives an eviction.
    using Copy = std::shared_ptr<std::byte>;

    explicit ResidentTensors(std::size_t budget)
        : m_budget(budget)
    {
    }

    [[nodiscard]] std::size_t budget() const { return m_budget; }

    /// Null if there is none.
    [[nodiscard]] Copy find(const Tensor& tensor);

    /// Memory for a copy; null if the tensor cannot stay. `add()` it once it is filled.
    [[nodiscard]] Copy reserve(const Tensor& tensor);
    void add(const Tensor& tensor, Copy copy);

    /// Returns false if there was nothing to evict.
    bool evictOne();

private:
    struct Entry {
        std::weak_ptr<const void> owner;
        std::span<const std::byte> original;
        Copy copy;
    };

    [[nodiscard]] std::size_t bytesHeld() const;

    std::size_t m_budget;
    std::list<Entry> m_entries; ///< The latest first.
};

} // namespace quantscope::cuda
