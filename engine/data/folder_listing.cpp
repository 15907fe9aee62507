#include "engine/data/folder_listing.h"

#include "engine/base/error.h"

#include <algorithm>
#include <cstring>

namespace quantscope {
namespace {

void collectFiles(const Path& folder, bool (*isWanted)(const Path&), int depth, std::size_t limit,
                  const Job& job, std::vector<Path>& files)
{
    constexpr int maxDepth = 8; // That is deeper than any data set, and ends a circle of links.
    job.throwIfCancelled();
    for (const Path& entry : entriesOf(folder)) {
        if (files.size() == limit)
            return;
        if (isFolder(entry) && depth < maxDepth)
            collectFiles(entry, isWanted, depth + 1, limit, job, files);
        else if (isWanted(entry))
            files.push_back(entry);
    }
}

} // namespace

std::vector<Path> entriesOf(const Path& folder)
{
    std::vector<Path> entries;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
        if (!entry.path().filename().string().starts_with('.')
            && entry.path().filename() != "__MACOSX")
            entries.push_back(entry.path());
    }
    if (error)
        throw badInput("Cannot read ", shown(folder), ": ", error.message(), '.');
    std::ranges::sort(entries, [](const Path& a, const Path& b) {
        return ::strverscmp(a.c_str(), b.c_str()) < 0;
    });
    return entries;
}

std::vector<Path> filesUnder(const Path& folder, bool (*isWanted)(const Path&), std::size_t limit,
                             const Job& job)
{
    std::vector<Path> files;
    collectFiles(folder, isWanted, 0, limit, job, files);
    return files;
}

bool hasExtension(const Path& path, std::initializer_list<std::string_view> extensions)
{
    return std::ranges::find(extensions, lowerCase(path.extension().string())) != extensions.end();
}

bool isFolder(const Path& path)
{
    std::error_code ignored;
    return std::filesystem::is_directory(path, ignored);
}

bool isNamedAsPicture(const Path& path)
{
    return hasExtension(path, {".jpg", ".jpeg", ".jpe",  ".jfif", ".png", ".bmp", ".webp",
                               ".tif", ".tiff", ".gif",  ".ppm",  ".pgm", ".pbm", ".pnm",
                               ".tga", ".heic", ".heif", ".avif", ".jp2", ".jxl", ".exr",
                               ".dcm", ".apng", ".dib",  ".ico",  ".j2k", ".pam", ".pcx",
                               ".psd", ".qoi",  ".sgi",  ".dds",  ".hdr", ".svg", ".xbm",
                               ".xpm", ".dng",  ".cr2",  ".cr3",  ".nef", ".arw"});
}

bool isNamedAsRecording(const Path& path)
{
    return hasExtension(path,
                        {".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff",
                         ".au", ".caf", ".w64", ".sph", ".m4a", ".aac", ".wma", ".amr", ".webm"});
}

void DataFileStamp::requireUnchanged() const
{
    if (const FileStamp now = FileStamp::of(stamp.path);
        now.size != stamp.size || now.modifiedNs != stamp.modifiedNs)
        throw badInput(shown(stamp.path),
                       " changed on disk after it was opened. Open the data again.");
}

} // namespace quantscope
