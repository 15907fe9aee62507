#include "engine/workspace/staged_export.h"

#include "engine/data/folder_listing.h"
#include "engine/data/model_folder.h"
#include "engine/data/text_config.h"
#include "engine/measure/generator.h"
#include "engine/model/onnx_checks.h"
#include "engine/model/onnx_writer.h"

#include <algorithm>
#include <set>

namespace quantscope {
namespace {

void requireValid(const Model& model, const GraphFile& file)
{
    if (const std::optional<std::string> complaint = checkerComplaint(file);
        complaint && !model.checkerWarning())
        throw failure("The quantized model fails ONNX's checker, so it was not written: ",
                      *complaint);
}

} // namespace

StagedExport::StagedExport(const Model& model, const Path& destination, std::vector<Path> inputs)
    : m_model(model)
{
    if (hasExtension(destination, {model.gguf() ? ".onnx" : ".gguf"}))
        throw badInput("The export is ", model.gguf() ? "a GGUF" : "an ONNX",
                       " file, as the model is, so it cannot be named ", shown(destination), '.');
    if (model.seq2seq() == nullptr) {
        m_file = std::make_unique<StagedOutput>(destination, std::move(inputs));
        return;
    }
    if (destination.extension() == ".onnx")
        throw badInput(
            "The model has several files, so its export is a folder. Name one in place of ",
            shown(destination), '.');
    std::set<Path> written;
    for (const Path& file : settingsFilesOf(modelPathOf(model)))
        written.insert(placeOf(file));
    for (const ModelPart& part : model.seq2seq()->parts)
        written.insert(placeOf(part.path));
    m_folder =
        std::make_unique<StagedFolder>(destination, std::move(inputs), [written](const Path& name) {
            return written.contains(name)
                || (name.extension() == ".data"
                    && written.contains(Path(name).replace_extension()));
        });
}

/// The settings of a folder such as onnx/ may lie above it, and then go beside the graphs.
Path StagedExport::placeOf(const Path& file) const
{
    const Path within = std::filesystem::absolute(file).lexically_normal().lexically_relative(
        std::filesystem::absolute(m_model.path()).lexically_normal());
    return *within.begin() == ".." ? file.filename() : within;
}

Tensor StagedExport::parked(const Tensor& tensor) const
{
    if (!m_file)
        return tensor;
    const std::shared_ptr<const MappedFile> mapped = m_file->park(tensor.bytes());
    return Tensor::view(tensor.dtype(), tensor.shape(), mapped->bytes().data(), mapped);
}

std::uint64_t StagedExport::write(const GraphFile& file, std::uint64_t inlineLimit)
{
    if (m_file) {
        requireValid(m_model, file);
        writeOnnx(file, *m_file, inlineLimit);
        return m_file->bytesWritten();
    }
    const auto prepared = [this](const Path& source) {
        Path target = m_folder->stagedPath() / placeOf(source);
        std::error_code ignored; // Writing the file then says what is wrong.
        std::filesystem::create_directories(target.parent_path(), ignored);
        return target;
    };
    std::vector<Path> settings = settingsFilesOf(modelPathOf(m_model));
    // Of two files for one place, the one that is nearer to the graphs is written last.
    std::ranges::stable_sort(settings, {}, [](const Path& each) { return each.native().size(); });
    for (const Path& source : settings)
        writeWholeFile(prepared(source), MappedFile(source).text());
    std::uint64_t bytes = 0;
    for (const ModelPart& part : splitParts(file, m_model.seq2seq()->parts)) {
        requireValid(m_model, part.file);
        StagedOutput output(prepared(part.path));
        writeOnnx(part.file, output, inlineLimit);
        bytes += output.bytesWritten();
        output.commit();
    }
    m_joined = file;
    return bytes;
}

Session StagedExport::load(const Runtime& runtime, Execution execution, const Job& job) const
{
    if (m_file)
        return runtime.loadFile(m_file->stagedPath(), execution, job);
    return std::make_shared<Generator>(
        m_model, m_model.seq2seq()->parts,
        [&](const ModelPart& part) {
            return runtime.loadFile(m_folder->stagedPath() / placeOf(part.path), execution, job);
        },
        runtime.info().provider);
}

GraphFile StagedExport::read() const
{
    return m_file ? readOnnx(m_file->stagedPath()).content : m_joined;
}

Path StagedExport::commit()
{
    if (m_folder) {
        m_folder->commit();
        return {};
    }
    m_file->commit();
    return m_file->companionPath();
}

std::uint64_t exportedSize(const Model& model, const GraphFile& file, std::uint64_t inlineLimit)
{
    if (model.seq2seq() == nullptr)
        return encodedSize(file, inlineLimit);
    std::uint64_t bytes = 0;
    for (const ModelPart& part : splitParts(file, model.seq2seq()->parts))
        bytes += encodedSize(part.file, inlineLimit);
    return bytes;
}

} // namespace quantscope
