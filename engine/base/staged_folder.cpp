#include "engine/base/staged_folder.h"

#include "engine/base/error.h"
#include "engine/base/scratch_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

namespace quantscope {
namespace {

Error cannotWriteFolder(const Path& folder, int code)
{
    return badInput("Cannot write ", shown(folder), ": ", std::generic_category().message(code),
                    '.');
}

} // namespace

StagedFolder::StagedFolder(const Path& destination, std::vector<Path> inputs,
                           std::function<bool(const Path&)> isReplaceable)
    : m_given(destination)
    , m_inputs(std::move(inputs))
    , m_isReplaceable(std::move(isReplaceable))
{
    std::error_code error;
    m_destination =
        std::filesystem::weakly_canonical(std::filesystem::absolute(destination, error), error);
    if (error)
        throw cannotWriteFolder(destination, error.value());
    if (!m_destination.has_filename())
        m_destination = m_destination.parent_path();
    requireReplaceable();
    m_scratch = makeScratchFolder(m_destination.parent_path());
    if (!m_scratch || !std::filesystem::create_directory(stagedPath(), error))
        throw cannotWriteFolder(destination, errno);
}

void StagedFolder::requireReplaceable() const
{
    std::error_code error;
    if (!std::filesystem::exists(m_destination, error))
        return;
    if (!std::filesystem::is_directory(m_destination, error))
        throw badInput("Cannot write the folder ", shown(m_given), ": it is a file.");
    if (::access(m_destination.c_str(), W_OK) != 0)
        throw cannotWriteFolder(m_given, errno);
    for (std::filesystem::recursive_directory_iterator entry(m_destination, error), end;
         !error && entry != end; entry.increment(error)) {
        std::error_code ignored;
        if (entry->is_directory(ignored) && !entry->is_symlink(ignored))
            continue;
        const Path name = entry->path().lexically_relative(m_destination);
        if (std::ranges::any_of(m_inputs, [&](const Path& input) {
                return std::filesystem::equivalent(entry->path(), input, ignored);
            }))
            throw badInput("The output ", shown(m_given), " holds the input ", shown(name),
                           " and would overwrite it. Choose another folder.");
        if (!m_isReplaceable(name))
            throw badInput("The output replaces the folder ", shown(m_given), " as a whole, and ",
                           shown(name), " in it would be lost. Choose a new or an empty folder.");
    }
    if (error)
        throw cannotWriteFolder(m_given, error.value());
}

void StagedFolder::commit() const
{
    requireReplaceable();
    const Path staged = stagedPath();
    std::error_code error;
    const std::filesystem::file_status old = std::filesystem::status(m_destination, error);
    const Path aside = *m_scratch / "old";
    if (std::filesystem::exists(old)) {
        std::filesystem::permissions(staged, old.permissions(), error);
        if (::renameat2(AT_FDCWD, staged.c_str(), AT_FDCWD, m_destination.c_str(), RENAME_EXCHANGE)
            == 0)
            return;
        // Network file systems cannot exchange two names, so there the old folder goes first.
        if (errno != EINVAL || std::rename(m_destination.c_str(), aside.c_str()) != 0)
            throw cannotWriteFolder(m_given, errno);
    }
    if (std::rename(staged.c_str(), m_destination.c_str()) != 0) {
        const int code = errno;
        std::filesystem::rename(aside, m_destination, error);
        throw cannotWriteFolder(m_given, code);
    }
}

} // namespace quantscope
