#pragma once

#include "engine/backends/cuda/resources.h"

#include <functional>
#include <map>
#include <span>
#include <vector>

namespace quantscope::cuda {

/// A stream with the buffers for one chunk's work. Calls only queue that work; copies pass through
/// pinned memory, so they overlap with whatever another lane and the host are doing.
///
/// The memory that it hands out lasts until `finish()`.
class Lane {
public:
    /// `freeMemory` is called when the device is full, and says whether it has freed anything.
    explicit Lane(std::function<bool()> freeMemory);
    ~Lane();
    Lane(const Lane&) = delete;
    Lane& operator=(const Lane&) = delete;

    [[nodiscard]] cudaStream_t stream() const { return m_stream.get(); }

    template <typename T>
    [[nodiscard]] T* allocate(std::size_t count)
    {
        return static_cast<T*>(deviceBytes(count * sizeof(T)));
    }

    template <typename T>
    [[nodiscard]] T* zeroed(std::size_t count)
    {
        T* memory = allocate<T>(count);
        check(cudaMemsetAsync(memory, 0, count * sizeof(T), stream()), "clear memory");
        return memory;
    }

    template <typename T>
    [[nodiscard]] T* upload(std::span<const T> values)
    {
        T* memory = allocate<T>(values.size());
        uploadTo(memory, std::as_bytes(values));
        return memory;
    }

    /// `bytes` is copied before this returns.
    void uploadTo(void* device, std::span<const std::byte> bytes);

    /// `finish()` calls `use` with the values.
    template <typename T>
    void download(const T* device, std::size_t count,
                  std::type_identity_t<std::function<void(std::span<const T>)>> use)
    {
        const auto* values = static_cast<const T*>(fetch(device, count * sizeof(T)));
        m_followUps.emplace_back([values, count, use = std::move(use)] { use({values, count}); });
    }

    /// `finish()` fills `host`.
    void downloadTo(std::span<std::byte> host, const void* device);

    /// Waits for the queued work and hands its results over, in the order that they were asked for.
    void finish();

    /// After a failure: waits for the queued work, and drops its results.
    void abandon() noexcept;

private:
    [[nodiscard]] void* deviceBytes(std::size_t bytes);
    [[nodiscard]] std::byte* pinnedBytes(std::size_t bytes);
    [[nodiscard]] const void* fetch(const void* device, std::size_t bytes);
    void recycle();

    std::function<bool()> m_freeMemory;
    Stream m_stream;
    std::vector<std::function<void()>> m_followUps;

    // Allocating takes longer than most kernels, so buffers are kept: on the device by size, and
    // pinned ones by the order of asking.
    std::multimap<std::size_t, DeviceMemory> m_inUse;
    std::multimap<std::size_t, DeviceMemory> m_spare;
    std::vector<std::pair<std::size_t, PinnedMemory>> m_pinned;
    std::size_t m_pinnedInUse = 0;
};

} // namespace quantscope::cuda
