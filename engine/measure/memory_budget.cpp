#include "engine/measure/memory_budget.h"

#include <algorithm>
#include <utility>

namespace quantscope {

MemoryBudget::Share::Share(std::shared_ptr<MemoryBudget> budget, std::function<void()> evict)
    : m_budget(std::move(budget))
    , m_evict(std::move(evict))
{
    const std::scoped_lock lock(m_budget->m_mutex);
    m_budget->m_shares.push_back(this);
}

MemoryBudget::Share::~Share()
{
    const std::scoped_lock lock(m_budget->m_mutex);
    m_budget->m_shares.remove(this);
    m_budget->m_drawn -= m_bytes;
}

void MemoryBudget::Share::touch()
{
    const std::scoped_lock lock(m_budget->m_mutex);
    std::list<Share*>& shares = m_budget->m_shares;
    shares.splice(shares.end(), shares, std::ranges::find(shares, this));
}

bool MemoryBudget::Share::draw(std::size_t bytes, const std::function<void()>& store)
{
    MemoryBudget& budget = *m_budget;
    const std::scoped_lock lock(budget.m_mutex);
    if (m_bytes + bytes > budget.m_limit)
        return false;
    for (auto older = budget.m_shares.begin(); budget.m_drawn + bytes > budget.m_limit; ++older) {
        if (*older == this)
            return false;
        if ((*older)->m_evict) {
            (*older)->m_evict();
            budget.m_drawn -= std::exchange((*older)->m_bytes, 0);
        }
    }
    budget.m_drawn += bytes;
    m_bytes += bytes;
    if (store)
        store();
    return true;
}

std::size_t MemoryBudget::bytesLeft() const
{
    const std::scoped_lock lock(m_mutex);
    return m_limit - m_drawn;
}

} // namespace quantscope
