#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>

namespace quantscope {

/// The memory that a workspace may spend to save time: on cached float outputs, on the samples of
/// trials, and on a float session that is kept between uses. No figure depends on it. Any thread
/// may use it.
class MemoryBudget {
public:
    /// The usual limit holds the outputs of a classifier for any data set, or a thousand tokens of
    /// a language model, and is small beside the sessions of a model whose runs are worth saving.
    explicit MemoryBudget(std::size_t limit = std::size_t{128} << 20U)
        : m_limit(limit)
    {
    }

    /// What one holder has drawn. It is given back when the share goes.
    class Share {
    public:
        /// The budget may call `evict`, which must free all that the holder has stored. A share
        /// without it stays.
        Share(std::shared_ptr<MemoryBudget> budget, std::function<void()> evict);
        ~Share();
        Share(const Share&) = delete;
        Share& operator=(const Share&) = delete;

        /// Makes this the share that is evicted last.
        void touch();

        /// Draws the bytes and calls `store`, if they fit once the shares that were used before
        /// this one are evicted, the oldest first. Returns whether they did.
        bool draw(std::size_t bytes, const std::function<void()>& store = {});

    private:
        std::shared_ptr<MemoryBudget> m_budget;
        std::function<void()> m_evict;
        std::size_t m_bytes = 0;
    };

    [[nodiscard]] std::size_t bytesLeft() const;

private:
    mutable std::mutex m_mutex;
    std::size_t m_limit;
    std::size_t m_drawn = 0;
    std::list<Share*> m_shares; ///< The one that was used last comes last.
};

} // namespace quantscope
