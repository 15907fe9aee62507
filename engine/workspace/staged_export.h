#pragma once

#include "engine/base/staged_folder.h"
#include "engine/base/staged_output.h"
#include "engine/model/model.h"
#include "engine/runtime/runtime.h"

namespace quantscope {

/// An export on its way to its destination: one file, or a folder for a model of several.
class StagedExport {
public:
    /// Throws if the destination cannot be written, or would replace one of `inputs`.
    StagedExport(const Model& model, const Path& destination, std::vector<Path> inputs);

    /// Returns the tensor in memory that the system can reclaim, where that can be done.
    [[nodiscard]] Tensor parked(const Tensor& tensor) const;

    /// Writes an export of the model's graph, and returns its bytes.
    std::uint64_t write(const GraphFile& file, std::uint64_t inlineLimit);

    /// The same for a GGUF model, whose export has no graph.
    void write(const StagedOutput::Writer& writer) { m_file->write(writer); }

    /// These two take what has been written from the disk, as any other program would.
    [[nodiscard]] Session load(const Runtime& runtime, Execution execution, const Job& job) const;
    [[nodiscard]] GraphFile read() const;

    /// Returns where a single file's tensors lie; empty if they are in that file.
    Path commit();

private:
    [[nodiscard]] Path placeOf(const Path& file) const;

    const Model& m_model;
    std::unique_ptr<StagedOutput> m_file;
    std::unique_ptr<StagedFolder> m_folder;
    GraphFile m_joined; ///< What the folder's files were split from.
};

/// The bytes that `StagedExport::write()` would write.
[[nodiscard]] std::uint64_t exportedSize(const Model& model, const GraphFile& file,
                                         std::uint64_t inlineLimit);

} // namespace quantscope
