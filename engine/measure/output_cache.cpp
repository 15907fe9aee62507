#include "engine/measure/output_cache.h"

namespace quantscope {
namespace {

/// About what a tensor takes besides its elements.
constexpr std::size_t tensorOverhead = 200;

} // namespace

std::optional<std::vector<Tensor>> OutputCache::find(std::size_t feed) const
{
    const std::scoped_lock lock(m_mutex);
    const auto found = m_outputs.find(feed);
    return found != m_outputs.end() ? std::optional(found->second) : std::nullopt;
}

void OutputCache::offer(std::size_t feed, const std::vector<Tensor>& outputs)
{
    std::size_t bytes = 0;
    for (const Tensor& output : outputs)
        bytes += output.byteSize() + tensorOverhead;
    const std::scoped_lock lock(m_mutex);
    if (m_bytes + bytes > m_budget || m_outputs.contains(feed))
        return;
    m_bytes += bytes;
    // A session's memory never shrinks, so what is kept must not lie in it.
    for (const Tensor& output : outputs)
        m_outputs[feed].push_back(output.copied());
}

std::size_t OutputCache::feeds() const
{
    const std::scoped_lock lock(m_mutex);
    return m_outputs.size();
}

std::size_t OutputCache::bytes() const
{
    const std::scoped_lock lock(m_mutex);
    return m_bytes;
}

} // namespace quantscope
