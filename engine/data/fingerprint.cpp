#include "engine/data/fingerprint.h"

#include "engine/model/checksum.h"

namespace quantscope {

std::string fingerprintOf(const SampleSource& source, const Path& folder, const Job& job)
{
    constexpr std::size_t pieces = 64;
    constexpr std::size_t pieceBytes = std::size_t{1} << 20U;
    std::uint32_t sum = 0;
    for (const Path& path : source.paths()) {
        if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
            continue;
        const MappedFile file(path);
        const std::span<const std::byte> bytes = file.bytes();
        const std::string name = path.lexically_relative(folder).string();
        const std::string heading = concat(name.starts_with("..") ? "" : name, ' ', bytes.size());
        sum = checksumOf(std::as_bytes(std::span(heading)), sum);
        const std::size_t step = std::max(pieceBytes, bytes.size() / pieces);
        for (std::size_t start = 0; start < bytes.size(); start += step)
            sum = checksumOf(bytes.subspan(start, std::min(pieceBytes, bytes.size() - start)), sum,
                             job);
        file.stamp().requireUnchanged();
    }
    for (const NamedTensor& input : source.read()().inputs) {
        if (input.tensor.dtype() != DType::String)
            sum = checksumOf(input.tensor.bytes(), sum, job);
    }
    return concat(source.sampleCount(), ':', std::hex, sum);
}

} // namespace quantscope
