#include "engine/data/folder_listing.h"

#include "engine/base/error.h"

#include <algorithm>
#include <cstring>

namespace quantscope {

std::vector<Path> entriesOf(const Path& folder)
{
    std::vector<Path> entries;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
        if (!entry.path().filename().string().starts_with('.'))
            entries.push_back(entry.path());
    }
    if (error)
        throw badInput("Cannot read ", shown(folder), ": ", error.message(), '.');
    std::ranges::sort(entries, [](const Path& a, const Path& b) {
        return ::strverscmp(a.c_str(), b.c_str()) < 0;
    });
    return entries;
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

} // namespace quantscope
