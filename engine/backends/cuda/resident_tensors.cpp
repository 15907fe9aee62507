#include "engine/backends/cuda/resident_tensors.h"

#include <algorithm>

namespace quantscope::cuda {

ResidentTensors::Copy ResidentTensors::find(const Tensor& tensor)
{
    // While an owner lives, no other tensor can come to lie at its address.
    m_entries.remove_if([](const Entry& entry) { return entry.owner.expired(); });
    const auto found = std::ranges::find_if(m_entries, [&](const Entry& entry) {
        return entry.original.data() == tensor.bytes().data()
            && entry.original.size() == tensor.byteSize() && entry.owner.lock() == tensor.owner();
    });
    if (found == m_entries.end())
        return nullptr;
    m_entries.splice(m_entries.begin(), m_entries, found);
    return found->copy;
}

ResidentTensors::Copy ResidentTensors::reserve(const Tensor& tensor)
{
    if (!tensor.owner() || tensor.byteSize() > m_budget)
        return nullptr;
    while (bytesHeld() + tensor.byteSize() > m_budget)
        evictOne();
    DeviceMemory memory = tryAllocateOnDevice(tensor.byteSize());
    while (!memory && evictOne())
        memory = tryAllocateOnDevice(tensor.byteSize());
    return memory;
}

void ResidentTensors::add(const Tensor& tensor, Copy copy)
{
    m_entries.push_front({tensor.owner(), tensor.bytes(), std::move(copy)});
}

bool ResidentTensors::evictOne()
{
    if (m_entries.empty())
        return false;
    m_entries.pop_back();
    return true;
}

std::size_t ResidentTensors::bytesHeld() const
{
    std::size_t bytes = 0;
    for (const Entry& entry : m_entries)
        bytes += entry.original.size();
    return bytes;
}

} // namespace quantscope::cuda
