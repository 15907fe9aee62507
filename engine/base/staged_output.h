#pragma once

#include "engine/base/input_file.h"

#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

namespace quantscope {

/// A file, and perhaps a companion that it refers to by name, which appear whole or not at all.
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

    /// Writes a companion, and then the main file. `main` is given the companion's name, and may be
    /// called again by `commit()` with another name.
    using NamingWriter = std::function<void(std::ostream&, const std::string&)>;
    void writeWithCompanion(const Writer& companion, NamingWriter main);

    /// Parks `bytes` in a nameless file on the destination's disk, so that they take no memory that
    /// the system could not reclaim.
    [[nodiscard]] std::shared_ptr<const MappedFile> park(std::span<const std::byte> bytes) const;

    /// Replaces the destination and its companion as one unit: whenever the process is stopped, the
    /// main file is the old or the new one, and the companion that it names is its own. A file that
    /// any other refers to is left as it is.
    void commit();

    /// After `commit()`, where the companion lies. It is empty if there is none.
    [[nodiscard]] const Path& companionPath() const { return m_companion; }

private:
    [[nodiscard]] const Path* inputAt(const Path& path) const;
    static void requireWritable(const Path& path);
    [[nodiscard]] std::uint64_t writeFile(const std::string& name, const Writer& writer) const;
    void moveIntoPlace(const std::string& staged, const std::string& name) const;
    void commitPair(const std::string& staged, const std::string& name);
    void commitReplacingCompanion(const std::string& interim);

    Path m_destination;
    std::vector<Path> m_inputs;
    Path m_folder;
    NamingWriter m_writeMain; ///< It is empty unless there is a companion.
    Path m_companion;
    std::uint64_t m_bytes = 0;
    std::shared_ptr<const Path> m_scratch; ///< Owns `m_folder`.
};

/// Replaces `destination` with `content` in one step.
void writeWholeFile(const Path& destination, std::string_view content,
                    std::vector<Path> inputs = {});

} // namespace quantscope
