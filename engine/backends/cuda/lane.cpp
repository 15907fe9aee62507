#include "engine/backends/cuda/lane.h"

#include "engine/base/parallel.h"

#include <bit>
#include <cstring>
#include <utility>

namespace quantscope::cuda {
namespace {

constexpr std::size_t maxSpareBytes = std::size_t{128} << 20U;
constexpr std::size_t maxSpareBuffers = 64;

/// One core copies more slowly than PCIe does.
void copyInParallel(std::byte* to, std::span<const std::byte> from)
{
    parallelChunks(from.size(), std::size_t{1} << 20U, [&](std::size_t begin, std::size_t end) {
        std::memcpy(to + begin, from.data() + begin, end - begin);
    });
}

} // namespace

Lane::Lane(std::function<bool()> freeMemory)
    : m_freeMemory(std::move(freeMemory))
    , m_stream(makeStream())
{
}

Lane::~Lane()
{
    abandon();
}

void* Lane::deviceBytes(std::size_t bytes)
{
    if (auto spare = m_spare.extract(bytes))
        return m_inUse.insert(std::move(spare))->second.get();

    std::size_t spareBytes = 0;
    for (const auto& [size, memory] : m_spare)
        spareBytes += size;
    if (spareBytes > maxSpareBytes || m_spare.size() > maxSpareBuffers)
        m_spare.clear();
    DeviceMemory memory = tryAllocateOnDevice(bytes);
    while (!memory && (!std::exchange(m_spare, {}).empty() || m_freeMemory()))
        memory = tryAllocateOnDevice(bytes);
    check(memory ? cudaSuccess : cudaErrorMemoryAllocation, "allocate memory");
    return m_inUse.emplace(bytes, std::move(memory))->second.get();
}

std::byte* Lane::pinnedBytes(std::size_t bytes)
{
    if (m_pinnedInUse == m_pinned.size())
        m_pinned.emplace_back();
    auto& [capacity, memory] = m_pinned[m_pinnedInUse++];
    if (capacity < bytes) {
        capacity = 0;
        memory.reset();
        memory = allocatePinned(std::bit_ceil(bytes));
        capacity = std::bit_ceil(bytes);
    }
    return memory.get();
}

void Lane::uploadTo(void* device, std::span<const std::byte> bytes)
{
    std::byte* staged = pinnedBytes(bytes.size());
    copyInParallel(staged, bytes);
    check(cudaMemcpyAsync(device, staged, bytes.size(), cudaMemcpyHostToDevice, stream()),
          "receive data");
}

const void* Lane::fetch(const void* device, std::size_t bytes)
{
    std::byte* staged = pinnedBytes(bytes);
    check(cudaMemcpyAsync(staged, device, bytes, cudaMemcpyDeviceToHost, stream()),
          "return results");
    return staged;
}

void Lane::downloadTo(std::span<std::byte> host, const void* device)
{
    download(static_cast<const std::byte*>(device), host.size(),
             [host](std::span<const std::byte> staged) { copyInParallel(host.data(), staged); });
}

void Lane::finish()
{
    check(cudaStreamSynchronize(stream()), "run a kernel");
    for (const std::function<void()>& followUp : m_followUps)
        followUp();
    recycle();
}

void Lane::abandon() noexcept
{
    checkLater(cudaStreamSynchronize(stream()));
    recycle();
}

void Lane::recycle()
{
    m_followUps.clear();
    m_spare.merge(m_inUse);
    m_pinnedInUse = 0;
}

} // namespace quantscope::cuda
