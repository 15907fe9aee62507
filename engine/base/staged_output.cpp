#include "engine/base/staged_output.h"

#include "engine/base/error.h"
#include "engine/base/scratch_folder.h"

#include <fcntl.h>
#include <unistd.h>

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

} // namespace

StagedOutput::StagedOutput(const Path& destination, std::vector<Path> inputs)
    : m_inputs(std::move(inputs))
{
    if (!destination.has_filename())
        throw badInput("Cannot write ", shown(destination), ": the path has no file name.");
    requireWritable(destination);

    // A symbolic link keeps pointing at the file it names; that file is what gets replaced.
    std::error_code error;
    m_destination = fs::weakly_canonical(fs::absolute(destination), error);
    if (error)
        throw badInput(cannotWrite(destination, error.value()));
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
    writeFile(fileName(), writer);
}

void StagedOutput::writeCompanion(const std::string& name, const Writer& writer)
{
    requireWritable(m_destination.parent_path() / name);
    writeFile(name, writer);
    m_companions.push_back(name);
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
    const auto moveIntoPlace = [this](const std::string& name) {
        const Path target = m_destination.parent_path() / name;
        std::error_code error;
        if (const fs::file_status old = fs::status(target, error); fs::exists(old))
            fs::permissions(m_folder / name, old.permissions(), error);
        fs::rename(m_folder / name, target, error);
        if (error)
            throw failure(cannotWrite(target, error.value()));
    };
    for (const std::string& name : m_companions)
        moveIntoPlace(name);
    moveIntoPlace(fileName());
}

void StagedOutput::requireWritable(const Path& path) const
{
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (!fs::exists(status))
        return;
    for (const Path& input : m_inputs) {
        if (fs::equivalent(path, input, error)) {
            throw badInput("The output ", shown(path), " is the same file as the input ",
                           shown(input), " and would overwrite it. Choose another name.");
        }
    }
    if (!fs::is_regular_file(status)) {
        throw badInput("Cannot write ", shown(path), ": it is ",
                       fs::is_directory(status) ? "a folder." : "not a regular file.");
    }
    if (::access(path.c_str(), W_OK) != 0)
        throw badInput(cannotWrite(path, errno));
}

void StagedOutput::writeFile(const std::string& name, const Writer& writer)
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
    m_bytes += fs::file_size(path);
}

void writeWholeFile(const Path& destination, std::string_view content, std::vector<Path> inputs)
{
    StagedOutput output(destination, std::move(inputs));
    output.write([&](std::ostream& stream) { stream << content; });
    output.commit();
}

} // namespace quantscope
