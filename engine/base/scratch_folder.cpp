#include "engine/base/scratch_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <set>

namespace quantscope {
namespace {

constexpr std::string_view scratchPattern = ".quantscope-XXXXXX";

/// The folder's process holds a lock on this file, which the system drops however it ends.
constexpr const char* ownerFile = ".quantscope-owner";

/// A folder without that file may be in use by a release that takes no lock.
constexpr std::time_t unlockedLifeSeconds = std::time_t{24} * 60 * 60;

bool isAbandoned(const Path& folder)
{
    const std::string name = folder.filename().string();
    struct stat status{};
    if (name.size() != scratchPattern.size()
        || !name.starts_with(scratchPattern.substr(0, scratchPattern.find('X')))
        || ::lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)
        || status.st_uid != ::geteuid())
        return false;
    const int descriptor = ::open((folder / ownerFile).c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (descriptor < 0)
        return errno == ENOENT && std::time(nullptr) - status.st_mtime > unlockedLifeSeconds;
    const bool isFree = ::flock(descriptor, LOCK_EX | LOCK_NB) == 0;
    ::close(descriptor);
    return isFree;
}

void removeAbandoned(const Path& parent)
{
    static std::mutex mutex;
    static std::set<Path> swept;
    const std::scoped_lock lock(mutex);
    if (!swept.insert(parent).second)
        return;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(parent, error);
         !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
        if (std::error_code ignored; isAbandoned(entry->path()))
            std::filesystem::remove_all(entry->path(), ignored);
    }
}

/// The file gets its name only once it is locked, so no other process finds it free meanwhile.
int lockAsOwner(const Path& folder)
{
    const Path unnamed = folder / ".quantscope-new";
    const int descriptor = ::open(unnamed.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor >= 0 && ::flock(descriptor, LOCK_EX | LOCK_NB) == 0)
        std::rename(unnamed.c_str(), (folder / ownerFile).c_str());
    return descriptor;
}

} // namespace

std::shared_ptr<const Path> makeScratchFolder(const Path& parent)
{
    removeAbandoned(parent);
    std::string name = parent / scratchPattern;
    if (::mkdtemp(name.data()) == nullptr)
        return nullptr;
    return {new Path(name), [descriptor = lockAsOwner(name)](const Path* folder) {
                // On NFS, a folder with an open file cannot be removed.
                if (descriptor >= 0)
                    ::close(descriptor);
                std::error_code ignored;
                std::filesystem::remove_all(*folder, ignored);
                delete folder;
            }};
}

} // namespace quantscope
