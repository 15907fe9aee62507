#include "engine/base/staged_output.h"

#include "engine/base/companions.h"
#include "engine/base/error.h"
#include "engine/base/scratch_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <fstream>

namespace quantscope {
namespace fs = std::filesystem;
namespace {

std::string cannotWrite(const Path& path, int code)
{
    return concat("Cannot write ", shown(path), ": ", std::generic_category().message(code), '.');
}

bool flushToDisk(const Path& path)
{
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    const bool flushed = ::fsync(descriptor) == 0 || errno == EINVAL;
    ::close(descriptor);
    return flushed;
}

/// Hugging Face's cache, git-annex and DVC name a file by its checksum, and link to it from every
/// revision that has it. The shortest such name is DVC's, with 30 digits.
bool isNamedByContent(const Path& file)
{
    constexpr std::ptrdiff_t digits = 30;
    const std::string name = file.filename().string();
    return !std::ranges::search_n(name, digits, true, {}, [](unsigned char c) {
                return std::isxdigit(c) != 0;
            }).empty();
}

/// A symbolic link keeps pointing at the file that it names, and that file is replaced. But a link
/// into a store that others share is replaced itself.
Path fileToReplace(const Path& destination, std::error_code& error)
{
    std::error_code ignored;
    const Path given = fs::absolute(destination);
    const Path target = fs::weakly_canonical(given, error);
    return !error && isNamedByContent(target) && fs::is_symlink(given, ignored)
        ? fs::weakly_canonical(given.parent_path(), error) / given.filename()
        : target;
}

/// Keeps other processes from committing a companion in a folder meanwhile.
class FolderLock {
public:
    explicit FolderLock(const Path& folder)
        : m_descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))
    {
        ::flock(m_descriptor, LOCK_EX); // Where the file system has no locks, it does without.
    }
    ~FolderLock() { ::close(m_descriptor); }
    FolderLock(const FolderLock&) = delete;
    FolderLock& operator=(const FolderLock&) = delete;

private:
    int m_descriptor;
};

} // namespace

StagedOutput::StagedOutput(const Path& destination, std::vector<Path> inputs)
    : m_inputs(std::move(inputs))
{
    if (!destination.has_filename())
        throw badInput("Cannot write ", shown(destination), ": the path has no file name.");
    if (const Path* input = inputAt(destination))
        throw badInput("The output ", shown(destination), " is the same file as the input ",
                       shown(*input), " and would overwrite it. Choose another name.");
    std::error_code error;
    m_destination = fileToReplace(destination, error);
    if (error)
        throw badInput(cannotWrite(destination, error.value()));
    if (!fs::is_symlink(m_destination, error))
        requireWritable(destination);
    if (!fs::is_directory(m_destination.parent_path(), error)) {
        throw badInput("Cannot write ", shown(destination), ": the folder ",
                       shown(m_destination.parent_path()), " does not exist.");
    }
    m_scratch = makeScratchFolder(m_destination.parent_path());
    if (!m_scratch)
        throw badInput(cannotWrite(destination, errno));
    m_folder = *m_scratch;
}

StagedOutput::~StagedOutput() = default;

Path StagedOutput::stagedPath() const
{
    return m_folder / fileName();
}

void StagedOutput::write(const Writer& writer)
{
    m_bytes = writeFile(fileName(), writer);
}

void StagedOutput::writeWithCompanion(const Writer& companion, NamingWriter main)
{
    const std::string name = usualCompanionOf(m_destination);
    m_writeMain = std::move(main);
    m_bytes = writeFile(name, companion);
    m_bytes += writeFile(fileName(), [&](std::ostream& stream) { m_writeMain(stream, name); });
}

std::shared_ptr<const MappedFile> StagedOutput::park(std::span<const std::byte> bytes) const
{
    const Path path = m_folder / ".parked";
    std::ofstream stream(path, std::ios::binary);
    stream.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    stream.close();
    if (!stream)
        throw failure(cannotWrite(m_destination, errno));
    auto mapped = std::make_shared<MappedFile>(path);
    fs::remove(path);
    return mapped;
}

void StagedOutput::commit()
{
    std::optional<FolderLock> lock;
    if (m_writeMain)
        lock.emplace(m_destination.parent_path());
    std::vector<Path> outdated = soleCompanionsOf(m_destination);
    std::erase_if(outdated, [this](const Path& file) { return inputAt(file) != nullptr; });

    const std::string usual = usualCompanionOf(m_destination);
    if (!m_writeMain)
        moveIntoPlace(fileName(), fileName());
    else if (std::ranges::count(outdated, m_destination.parent_path() / usual) == 0)
        commitPair(usual, freeCompanionOf(m_destination));
    else
        commitReplacingCompanion(freeCompanionOf(m_destination));

    for (const Path& file : outdated) {
        if (std::error_code ignored; file != m_companion)
            fs::remove(file, ignored);
    }
}

/// `name` is in use by nothing, so only the main file's move changes what any reader gets.
void StagedOutput::commitPair(const std::string& staged, const std::string& name)
{
    const Path companion = m_destination.parent_path() / name;
    std::ignore = writeFile(fileName(), [&](std::ostream& stream) { m_writeMain(stream, name); });
    moveIntoPlace(staged, name);
    try {
        flushToDisk(m_destination.parent_path()); // A power cut must not reorder the two moves.
        moveIntoPlace(fileName(), fileName());
    } catch (const Error&) {
        std::error_code ignored;
        fs::remove(companion, ignored);
        throw;
    }
    flushToDisk(m_destination.parent_path());
    m_companion = companion;
}

/// Two files cannot be moved at once. So the new pair first goes in with a copy of the companion
/// under another name, which frees the usual name for the original. A hard link would spare the
/// copying, but ONNX refuses data that has two.
void StagedOutput::commitReplacingCompanion(const std::string& interim)
{
    const std::string usual = usualCompanionOf(m_destination);
    std::error_code error;
    if (!fs::copy_file(m_folder / usual, m_folder / interim, error)
        || !flushToDisk(m_folder / interim))
        throw failure(cannotWrite(m_destination, error ? error.value() : errno));
    commitPair(interim, interim);
    try {
        commitPair(usual, usual);
        fs::remove(m_destination.parent_path() / interim, error);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the output stands, under that name.
    }
}

void StagedOutput::moveIntoPlace(const std::string& staged, const std::string& name) const
{
    const Path target = m_destination.parent_path() / name;
    std::error_code error;
    // The data of a private model is private too.
    if (const fs::file_status old = fs::symlink_status(m_destination, error);
        fs::is_regular_file(old))
        fs::permissions(m_folder / staged, old.permissions(), error);
    fs::rename(m_folder / staged, target, error);
    if (error)
        throw failure(cannotWrite(target, error.value()));
}

const Path* StagedOutput::inputAt(const Path& path) const
{
    std::error_code error;
    if (!fs::exists(path, error))
        return nullptr;
    const auto found = std::ranges::find_if(
        m_inputs, [&](const Path& input) { return fs::equivalent(path, input, error); });
    return found != m_inputs.end() ? &*found : nullptr;
}

void StagedOutput::requireWritable(const Path& path)
{
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (!fs::exists(status))
        return;
    if (!fs::is_regular_file(status)) {
        throw badInput("Cannot write ", shown(path), ": it is ",
                       fs::is_directory(status) ? "a folder." : "not a regular file.");
    }
    if (::access(path.c_str(), W_OK) != 0)
        throw badInput(cannotWrite(path, errno));
}

std::uint64_t StagedOutput::writeFile(const std::string& name, const Writer& writer) const
{
    const Path path = m_folder / name;
    const Path target = m_destination.parent_path() / name;
    std::ofstream stream(path, std::ios::binary);
    if (!stream)
        throw badInput(cannotWrite(target, errno));
    writer(stream);
    stream.close();
    if (!stream || !flushToDisk(path))
        throw failure(cannotWrite(target, errno));
    return fs::file_size(path);
}

void writeWholeFile(const Path& destination, std::string_view content, std::vector<Path> inputs)
{
    StagedOutput output(destination, std::move(inputs));
    output.write([&](std::ostream& stream) { stream << content; });
    output.commit();
}

} // namespace quantscope
