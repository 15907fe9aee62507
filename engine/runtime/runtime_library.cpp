#include "engine/runtime/runtime_library.h"

#include "engine/base/error.h"

#include <dlfcn.h>
#include <elf.h>
#include <link.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <set>

namespace quantscope {
namespace {

constexpr const char* entryPoint = "OrtGetApiBase";

/// Where the library may lie under `root`. Python's copy comes first, since a conda environment can
/// have another beside it.
std::vector<std::vector<Path>> libraryFolders(const Path& root)
{
    std::vector<Path> ofPython{root / "capi", root / "onnxruntime/capi",
                               root / "site-packages/onnxruntime/capi"};
    for (const char* lib : {"lib", "lib64", "local/lib"}) {
        for (const Path& python : entriesStartingWith(root / lib, "python")) {
            ofPython.push_back(python / "site-packages/onnxruntime/capi");
            ofPython.push_back(python / "dist-packages/onnxruntime/capi");
        }
    }
    return {ofPython, {root}, {root / "lib", root / "lib64"}};
}

/// Conda, and archives without links, hold a library once more under each of its shorter names.
void dropCopies(std::set<Path>& libraries)
{
    std::erase_if(libraries, [all = libraries](const Path& path) {
        return std::ranges::any_of(all, [&](const Path& other) {
            std::error_code error;
            return other.string().starts_with(path.string() + '.')
                && std::filesystem::file_size(other, error)
                == std::filesystem::file_size(path, error);
        });
    });
}

Path libraryUnder(const Path& root)
{
    bool hasPackage = false;
    for (const std::vector<Path>& folders : libraryFolders(root)) {
        std::set<Path> found;
        std::error_code error;
        for (const Path& folder : folders) {
            hasPackage =
                hasPackage || !entriesStartingWith(folder, "onnxruntime_pybind11_state").empty();
            for (const Path& path : entriesStartingWith(folder, "libonnxruntime.so")) {
                if (std::filesystem::is_regular_file(path, error))
                    found.insert(std::filesystem::canonical(path, error));
            }
        }
        dropCopies(found);
        if (found.size() == 1)
            return *found.begin();
        if (found.size() > 1)
            throw badInput(shown(root), " holds more than one ONNX Runtime, such as ",
                           shown(*found.begin()), " and ", shown(*found.rbegin()),
                           ". Name the one to use.");
    }
    if (hasPackage)
        throw badInput("The package onnxruntime in ", shown(root),
                       " has no libonnxruntime, so it is probably too old. Install 1.", oldestApi,
                       " or newer.");
    throw badInput(shown(root),
                   " holds no ONNX Runtime. Name a libonnxruntime.so, or a Python "
                   "environment in which onnxruntime is installed.");
}

Path libraryAt(const Path& place)
{
    std::error_code error;
    if (!std::filesystem::exists(place, error))
        throw badInput("There is no ONNX Runtime at ", shown(place), ": ",
                       error ? lowerCase(error.message()) : "it does not exist", '.');
    if (std::filesystem::is_directory(place, error))
        return libraryUnder(place);
    // An environment's interpreter is a link to the system's, so the link is not followed.
    const Path whole = std::filesystem::absolute(place).lexically_normal();
    if (whole.filename().string().starts_with("python") && whole.parent_path().filename() == "bin")
        return libraryUnder(whole.parent_path().parent_path());
    return std::filesystem::canonical(place);
}

/// Asking a library also asks those that it depends on.
bool isDefinedIn(void* library, const void* function)
{
    void* own = nullptr;
    void* owner = nullptr;
    Dl_info info{};
    return function != nullptr && ::dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&own)) == 0
        && ::dladdr1(function, &info, &owner, RTLD_DL_LINKMAP) != 0 && own == owner;
}

OrtLibrary libraryOf(const OrtApiBase& base, const Path& path)
{
    const char* version = base.GetVersionString();
    OrtLibrary library{.info = {.name = "ONNX Runtime",
                                .version = printable(version != nullptr ? version : ""),
                                .library = path}};
    const std::vector<std::string_view> parts = split(library.info.version, '.');
    library.apiVersion = parts.size() > 1 && parts[0] == "1"
        ? static_cast<std::uint32_t>(parseInteger(parts[1]).value_or(oldestApi))
        : oldestApi;
    // A library that is asked for more than it has complains on standard error.
    if (library.apiVersion >= oldestApi)
        library.api = base.GetApi(std::min<std::uint32_t>(library.apiVersion, ORT_API_VERSION));
    if (library.api == nullptr)
        throw badInput(shown(path), " is ", library.info.title(), ", which is too old. Use 1.",
                       oldestApi, " or newer.");
    return library;
}

} // namespace

std::vector<Path> entriesStartingWith(const Path& folder, std::string_view prefix)
{
    std::vector<Path> found;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; entry != end;
         entry.increment(error)) {
        if (entry->path().filename().string().starts_with(prefix))
            found.push_back(entry->path());
    }
    std::ranges::sort(found);
    return found;
}

void requireLibraryWith(const Path& path, std::string_view kind, std::string_view function)
{
    const MappedFile file(path);
    const std::string_view bytes = file.text();
    ElfW(Ehdr) header{};
    if (bytes.size() < sizeof header || !bytes.starts_with(ELFMAG))
        throw badInput(shown(path), " is not ", kind, ": it is no shared library for Linux.");
    std::memcpy(&header, bytes.data(), sizeof header);
    if (header.e_ehsize != sizeof header)
        throw badInput(shown(path), " is a library for another kind of processor.");
    if (header.e_shoff > bytes.size()
        || std::size_t{header.e_shnum} * header.e_shentsize > bytes.size() - header.e_shoff)
        throw badInput(shown(path), " has been cut short. Install or copy it again.");
    if (bytes.find(function) == std::string_view::npos)
        throw badInput(shown(path), " is not ", kind, ": it lacks the function ", function, '.');
}

const OrtEnv* OrtLibrary::environment() const
{
    static std::mutex mutex;
    static std::map<const OrtApi*, const OrtEnv*> environments;
    const std::scoped_lock lock(mutex);
    const OrtEnv*& made = environments[api];
    // Its log would repeat on standard error what the exceptions already say.
    if (made == nullptr)
        made = get<OrtEnv*>(&OrtApi::CreateEnv, ORT_LOGGING_LEVEL_FATAL, "quantscope");
    return made;
}

OrtLibrary bundledLibrary()
{
    return libraryOf(*OrtGetApiBase(), {});
}

OrtLibrary openLibrary(const Path& place)
{
    const Path path = libraryAt(place);
    requireLibraryWith(path, "ONNX Runtime", entryPoint);
    void* library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
        std::string_view reason = ::dlerror(); // NOLINT(concurrency-mt-unsafe): it is per thread.
        if (const std::string own = path.string() + ": "; reason.starts_with(own))
            reason.remove_prefix(own.size());
        throw badInput(shown(path),
                       " cannot be loaded as ONNX Runtime on this system: ", printable(reason),
                       '.');
    }
    void* function = ::dlsym(library, entryPoint);
    const OrtApiBase* base = isDefinedIn(library, function)
        ? reinterpret_cast<decltype(&OrtGetApiBase)>(function)()
        : nullptr;
    if (base == nullptr)
        throw badInput(shown(path),
                       " is not ONNX Runtime: it does not offer that library's C interface.");
    return libraryOf(*base, path);
}

} // namespace quantscope
