#include "engine/model/checksum.h"

#include <zlib.h>

namespace quantscope {

std::uint32_t checksumOf(std::span<const std::byte> bytes, std::uint32_t before, const Job& job)
{
    constexpr std::size_t mostAtOnce = std::size_t{32} << 20U;
    uLong sum = before;
    while (!bytes.empty()) {
        job.throwIfCancelled();
        const std::size_t count = std::min(mostAtOnce, bytes.size());
        sum = crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), count);
        bytes = bytes.subspan(count);
    }
    return static_cast<std::uint32_t>(sum);
}

} // namespace quantscope
