#include "engine/sensitivity/sensitivity_cache.h"

#include "engine/base/staged_output.h"
#include "engine/model/checksum.h"
#include "engine/sensitivity/sensitivity_bytes.h"

#include <algorithm>
#include <ranges>

namespace quantscope {
namespace {

/// Each takes about 50 bytes for every thousand weights.
constexpr std::size_t mostCachedFiles = 8;

/// Empty if the user has no home.
Path cacheFolder()
{
    // NOLINTBEGIN(concurrency-mt-unsafe): nothing here changes the environment.
    const char* own = std::getenv("XDG_CACHE_HOME");
    const char* home = std::getenv("HOME");
    // NOLINTEND(concurrency-mt-unsafe)
    if (own != nullptr && Path(own).is_absolute())
        return Path(own) / "quantscope";
    return home != nullptr ? Path(home) / ".cache/quantscope" : Path();
}

std::uint32_t checksumOfText(std::string_view text)
{
    return checksumOf(std::as_bytes(std::span(text)));
}

/// A file starts with its key, and the checksum of what follows.
std::string headOf(const std::string& key, std::string_view content)
{
    return concat(key, ' ', checksumOfText(content), '\n');
}

void keepInCache(const Path& path, const std::string& content)
{
    namespace fs = std::filesystem;
    fs::create_directories(path.parent_path());
    // The gains tell which tokens the text holds.
    fs::permissions(path.parent_path(), fs::perms::owner_all);
    writeWholeFile(path, content);
    std::multimap<fs::file_time_type, Path, std::greater<>> byAge;
    for (const fs::directory_entry& entry : fs::directory_iterator(path.parent_path())) {
        if (entry.path().extension() == path.extension())
            byAge.emplace(entry.last_write_time(), entry.path());
    }
    for (const auto& [time, old] : byAge | std::views::drop(mostCachedFiles))
        fs::remove(old);
}

} // namespace

Sensitivity cachedSensitivity(const std::string& key, const std::function<Sensitivity()>& measure)
{
    const Path folder = cacheFolder();
    if (folder.empty())
        return measure();
    const Path path = folder / concat(std::hex, checksumOfText(key), ".sensitivity");
    try {
        const MappedFile file(path);
        const std::string_view content = file.text().substr(file.text().find('\n') + 1);
        if (file.text().starts_with(headOf(key, content)))
            return decodeSensitivity(content);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): it is measured again.
    }
    Sensitivity result = measure();
    try {
        const std::string content = encodeSensitivity(result);
        keepInCache(path, headOf(key, content) + content);
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the result stands.
    }
    return result;
}

} // namespace quantscope
