#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace quantscope {

using Path = std::filesystem::path;

/// Which file a path led to, and its state then.
struct FileStamp {
    Path path;
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    std::uint64_t size = 0;
    std::int64_t modifiedNs = 0;
    /// In the stamp of a MappedFile: whether a read has met the end of a file that was cut short.
    std::shared_ptr<std::atomic<bool>> wasCut;

    /// Throws unless `path` leads to a regular file.
    [[nodiscard]] static FileStamp of(const Path& path);

    /// Throws if the file was rewritten in place since. Replacing or deleting it does no harm to
    /// those who hold it open.
    void requireUnchanged() const;
};

/// A file's bytes, mapped read-only. If the file is cut short meanwhile, they turn into zeros, so
/// what is made of them counts only if `stamp().requireUnchanged()` passes afterwards.
class MappedFile {
public:
    explicit MappedFile(const Path& path);
    ~MappedFile();
    MappedFile(const MappedFile&) = delete;
    MappedFile& operator=(const MappedFile&) = delete;

    [[nodiscard]] const FileStamp& stamp() const { return m_stamp; }
    [[nodiscard]] std::span<const std::byte> bytes() const;
    [[nodiscard]] std::string_view text() const;

private:
    FileStamp m_stamp;
    void* m_address = nullptr;
    std::shared_ptr<void> m_guard;
};

/// Takes bytes of a MappedFile out of the process's memory, until they are read again.
void releaseMapped(std::span<const std::byte> bytes);

/// A path as messages show it.
[[nodiscard]] std::string shown(const Path& path);

} // namespace quantscope
