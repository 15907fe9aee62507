#include "engine/data/audio/resampled_sound.h"

#include "engine/base/parallel.h"

#include <algorithm>
#include <mutex>
#include <soxr.h>
#include <utility>

namespace quantscope {

std::size_t resampledLength(std::size_t length, std::size_t fromRate, std::size_t toRate)
{
    return divideRoundingUp(length * toRate, fromRate);
}

ResampledSound::ResampledSound(const Path& path, std::size_t rate)
    : m_file(path)
    , m_resampler(nullptr, soxr_delete)
{
    if (std::cmp_equal(m_file.rate(), rate))
        return;
    // libsoxr designs its filters with FFT tables that all resamplers share.
    static std::mutex designing;
    const std::scoped_lock lock(designing);
    soxr_error_t error = nullptr;
    const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
    m_resampler.reset(soxr_create(m_file.rate(), rate, 1, &error, nullptr, &quality, nullptr));
    if (error != nullptr)
        throw badInput("its rate of ", m_file.rate(), " Hz cannot be changed to ", rate, " Hz");
}

std::vector<float> ResampledSound::read(std::size_t count)
{
    std::vector<float> sound(count);
    for (std::span left(sound); !left.empty();) {
        if (m_unused.empty())
            m_unused = m_file.next();
        const bool hasEnded = m_unused.empty();
        std::size_t taken = std::min(m_unused.size(), left.size());
        std::size_t given = taken;
        if (!m_resampler)
            std::ranges::copy(m_unused.first(taken), left.begin());
        else if (const soxr_error_t error =
                     soxr_process(m_resampler.get(), hasEnded ? nullptr : m_unused.data(),
                                  m_unused.size(), &taken, left.data(), left.size(), &given))
            throw failure("it cannot be resampled: ", error);
        if (hasEnded && given == 0)
            break;
        m_unused = m_unused.subspan(taken);
        left = left.subspan(given);
    }
    return sound;
}

} // namespace quantscope
