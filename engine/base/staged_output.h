#pragma once

#include "engine/base/input_file.h"

#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

namespace quantscope {

/// A file, and perhaps companions, that appear whole or not at all.
///
/// They are written under their final names in a hidden folder beside the destination, where they
/// can be read back and tried, and are moved into place by `commit()`.
class StagedOutput {
public:
    /// Throws if `destination` cannot be written or is one of `inputs` under any name.
    explicit StagedOutput(const Path& destination, std::vector<Path> inputs = {});
    ~StagedOutput();
    StagedOutput(const StagedOutput&) = delete;
    StagedOutput& operator=(const StagedOutput&) = delete;

    /// Where the main file lies until it is committed.
    [[nodiscard]] Path stagedPath() const;
    [[nodiscard]] std::string fileName() const { return m_destination.filename().string(); }
    [[nodiscard]] std::uint64_t bytesWritten() const { return m_bytes; }

    using Writer = std::function<void(std::ostream&)>;
    void write(const Writer& writer);
    void writeCompanion(const std::string& name, const Writer& writer);

    /// Parks `bytes` in a nameless file on the destination's disk, so that they take no memory that
    /// the system could not reclaim.
    [[nodiscard]] std::shared_ptr<const MappedFile> park(std::span<const std::byte> bytes) const;

    /// Companions go first, so the main file never names one that is missing.
    void commit();

private:
    void requireWritable(const Path& path) const;
    void writeFile(const std::string& name, const Writer& writer);

    Path m_destination;
    std::vector<Path> m_inputs;
    Path m_folder;
    std::vector<std::string> m_companions;
    std::uint64_t m_bytes = 0;
    std::shared_ptr<const Path> m_scratch; ///< Owns `m_folder`.
};

/// Replaces `destination` with `content` in one step.
void writeWholeFile(const Path& destination, std::string_view content,
                    std::vector<Path> inputs = {});

} // namespace quantscope
