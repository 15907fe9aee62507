#include "engine/measure/output_cache.h"

#include <algorithm>

namespace quantscope {
namespace {

/// About what a tensor takes besides its elements.
constexpr std::size_t tensorOverhead = 200;

} // namespace

OutputCache::OutputCache(std::shared_ptr<MemoryBudget> budget)
    : m_share(std::move(budget), [this] {
        const std::scoped_lock lock(m_mutex);
        m_outputs.clear();
    })
{
}

OutputCache::Outputs OutputCache::contents()
{
    m_share.touch();
    const std::scoped_lock lock(m_mutex);
    return m_outputs;
}

bool OutputCache::offer(std::size_t feed, const std::vector<Tensor>& outputs)
{
    if (const std::scoped_lock lock(m_mutex); m_outputs.contains(feed))
        return true;
    std::size_t bytes = 0;
    for (const Tensor& output : outputs)
        bytes += output.byteSize() + tensorOverhead;
    return m_share.draw(bytes, [&] {
        // A session's memory never shrinks, so what is kept must not lie in it.
        std::vector<Tensor> copies(outputs.size());
        std::ranges::transform(outputs, copies.begin(), &Tensor::copied);
        const std::scoped_lock lock(m_mutex);
        m_outputs[feed] = std::move(copies);
    });
}

std::size_t OutputCache::feeds() const
{
    const std::scoped_lock lock(m_mutex);
    return m_outputs.size();
}

} // namespace quantscope
