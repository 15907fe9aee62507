#pragma once

#include "engine/base/input_file.h"
#include "engine/base/job.h"

#include <vector>

struct sf_private_tag;

namespace quantscope {

/// Decodes a recording from its start, and averages its channels. The messages of its errors are
/// clauses that do not name the file.
class SoundFile {
public:
    /// Throws unless the file is in a format that libsndfile reads.
    explicit SoundFile(const Path& path);

    [[nodiscard]] int rate() const { return m_rate; }

    /// Returns the next few thousand samples, and none at the end. The next call replaces them.
    [[nodiscard]] std::span<const float> next();

    /// Decodes all of the file, and returns the number of its samples. Throws if there are none,
    /// if one is not finite, or if the file has been cut short.
    [[nodiscard]] std::size_t check(const Job& job) &&;

private:
    [[nodiscard]] bool isCutShort(std::size_t decoded) const;

    Path m_path;
    std::unique_ptr<sf_private_tag, int (*)(sf_private_tag*)> m_file;
    int m_rate = 0;
    int m_format = 0;
    std::size_t m_channels = 0;
    std::int64_t m_declaredLength = 0;
    std::vector<float> m_block;
};

} // namespace quantscope
