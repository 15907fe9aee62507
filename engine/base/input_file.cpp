#include "engine/base/input_file.h"

#include "engine/base/error.h"
#include "engine/base/mapping_guard.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace quantscope {
namespace {

Error unreadable(const Path& path, int code)
{
    if (code == ENOENT)
        return badInput(shown(path), " does not exist.");
    return badInput("Cannot read ", shown(path), ": ", std::generic_category().message(code), '.');
}

FileStamp stampFrom(const Path& path, const struct stat& status)
{
    return {std::filesystem::absolute(path), status.st_dev, status.st_ino,
            static_cast<std::uint64_t>(status.st_size),
            (status.st_mtim.tv_sec * 1'000'000'000) + status.st_mtim.tv_nsec};
}

} // namespace

FileStamp FileStamp::of(const Path& path)
{
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0)
        throw unreadable(path, errno);
    if (S_ISDIR(status.st_mode))
        throw badInput(shown(path), " is a folder, not a file.");
    if (!S_ISREG(status.st_mode))
        throw badInput(shown(path), " is not a regular file.");
    return stampFrom(path, status);
}

void FileStamp::requireUnchanged() const
{
    struct stat status{};
    const FileStamp now = ::stat(path.c_str(), &status) == 0 ? stampFrom(path, status) : *this;
    if ((wasCut && *wasCut)
        || (now.device == device && now.inode == inode
            && (now.size != size || now.modifiedNs != modifiedNs)))
        throw badInput(shown(path), " changed on disk after it was opened. Open the model again.");
}

MappedFile::MappedFile(const Path& path)
    : m_stamp(FileStamp::of(path))
{
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        throw unreadable(path, errno);
    if (m_stamp.size > 0)
        m_address = ::mmap(nullptr, m_stamp.size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    const int code = errno;
    ::close(descriptor);
    if (m_address == MAP_FAILED)
        throw unreadable(path, code);
    m_stamp.wasCut = std::make_shared<std::atomic<bool>>();
    m_guard = guardMapping(m_address, m_stamp.size, *m_stamp.wasCut);
}

MappedFile::~MappedFile()
{
    m_guard.reset();
    if (m_address != nullptr)
        ::munmap(m_address, m_stamp.size);
}

std::span<const std::byte> MappedFile::bytes() const
{
    return {static_cast<const std::byte*>(m_address), m_stamp.size};
}

std::string_view MappedFile::text() const
{
    return {static_cast<const char*>(m_address), m_stamp.size};
}

void releaseMapped(std::span<const std::byte> bytes)
{
    const std::size_t before = reinterpret_cast<std::uintptr_t>(bytes.data()) % ::getpagesize();
    ::madvise(const_cast<std::byte*>(bytes.data()) - before, before + bytes.size(), MADV_DONTNEED);
}

std::string shown(const Path& path)
{
    return inQuotes(path.string());
}

} // namespace quantscope
