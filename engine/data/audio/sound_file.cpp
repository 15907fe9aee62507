#include "engine/data/audio/sound_file.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>
#include <set>
#include <sndfile.h>
#include <utility>

namespace quantscope {
namespace {

/// A block of all channels has this many values. libsndfile allows at most 1,024 channels.
constexpr std::size_t valuesInBlock = 16384;

/// libsndfile shortens the length that a WAV file declares to what the file holds, so it is read
/// from the header's own chunk.
bool lacksDeclaredBytes(SNDFILE* file, std::uint64_t fileBytes)
{
    constexpr std::uint64_t shortestHeader = 44;
    // A program that writes to a pipe cannot know the length, and declares about 2 GB or more.
    constexpr std::uint64_t leastUnknown = 0x7FFF0000;
    SF_CHUNK_INFO chunk{.id = "data", .id_size = 4};
    const SF_CHUNK_ITERATOR* found = sf_get_chunk_iterator(file, &chunk);
    return found != nullptr && sf_get_chunk_size(found, &chunk) == SF_ERR_NO_ERROR
        && chunk.datalen < leastUnknown && chunk.datalen + shortestHeader > fileBytes;
}

/// An MP3 file states its length only if its first frame is a Xing or Info tag. Otherwise the
/// decoder estimates the length from the file's size.
bool statesLength(const Path& path)
{
    const MappedFile file(path);
    std::string_view bytes = file.text();
    if (bytes.starts_with("ID3") && bytes.size() >= 10) {
        std::size_t size = 0;
        for (const unsigned char digit : bytes.substr(6, 4))
            size = (size << 7U) | digit;
        bytes.remove_prefix(std::min(size + 10, bytes.size()));
    }
    // The tag follows the frame's header and at most 34 further bytes.
    const std::string_view start = bytes.substr(0, 42);
    return start.find("Xing") != std::string_view::npos
        || start.find("Info") != std::string_view::npos;
}

} // namespace

SoundFile::SoundFile(const Path& path)
    : m_path(path)
    , m_file(nullptr, sf_close)
{
    if (FileStamp::of(path).size == 0)
        throw badInput("it is empty");
    // libsndfile keeps the reason for a failure to open in a global.
    static std::mutex opening;
    const std::scoped_lock lock(opening);
    SF_INFO info{};
    m_file.reset(sf_open(path.c_str(), SFM_READ, &info));
    if (!m_file)
        throw badInput(sf_error(nullptr) == SF_ERR_SYSTEM
                           ? "it cannot be opened"
                           : "it is damaged, or is not WAV, FLAC, Ogg or MP3");
    m_rate = info.samplerate;
    m_format = info.format & SF_FORMAT_TYPEMASK;
    m_channels = info.channels;
    m_declaredLength = info.frames;
    m_block.resize(valuesInBlock);
}

std::span<const float> SoundFile::next()
{
    const std::size_t count =
        sf_readf_float(m_file.get(), m_block.data(), valuesInBlock / m_channels);
    if (sf_error(m_file.get()) != SF_ERR_NO_ERROR)
        throw badInput("it is damaged or cut short");
    for (std::size_t i = 0; i < count && m_channels > 1; ++i) {
        const std::span channels = std::span(m_block).subspan(i * m_channels, m_channels);
        m_block[i] = std::accumulate(channels.begin(), channels.end(), 0.0F) / m_channels;
    }
    return std::span(m_block).first(count);
}

std::size_t SoundFile::check(const Job& job) &&
{
    std::size_t decoded = 0;
    std::set<int> byteRates;
    for (std::span block = next(); !block.empty(); block = next()) {
        job.throwIfCancelled();
        if (!std::ranges::all_of(block, [](float value) { return std::isfinite(value); }))
            throw badInput("it holds NaN or infinity");
        decoded += block.size();
        if (m_format == SF_FORMAT_MPEG)
            byteRates.insert(sf_current_byterate(m_file.get()));
    }
    // libsndfile stops at the estimated length, which may be far too short if the bit rate varies.
    if (byteRates.size() > 1 && std::cmp_equal(decoded, m_declaredLength) && !statesLength(m_path))
        throw badInput("its bit rate varies and it does not state its length; save it again");
    if (isCutShort(decoded))
        throw badInput("it is cut short");
    if (decoded == 0)
        throw badInput("it holds no sound");
    return decoded;
}

bool SoundFile::isCutShort(std::size_t decoded) const
{
    if (m_format == SF_FORMAT_WAV || m_format == SF_FORMAT_WAVEX)
        return lacksDeclaredBytes(m_file.get(), FileStamp::of(m_path).size);
    // The length of an Ogg stream stands on its last page. FLAC may leave its length open.
    if (m_declaredLength == SF_COUNT_MAX)
        return m_format == SF_FORMAT_OGG;
    return std::cmp_less(decoded, m_declaredLength)
        && (m_format != SF_FORMAT_MPEG || statesLength(m_path));
}

} // namespace quantscope
