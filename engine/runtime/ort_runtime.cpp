// ONNX Runtime as a Runtime.

#include "engine/base/staged_output.h"
#include "engine/model/onnx_reader.h"
#include "engine/runtime/cuda_provider.h"
#include "engine/runtime/kernel_recorder.h"
#include "engine/runtime/ort_session.h"
#include "engine/runtime/pinned_draws.h"
#include "engine/runtime/runtime_library.h"

#include <unordered_set>

namespace quantscope {

namespace {

class OnnxRuntime final : public Runtime {
public:
    explicit OnnxRuntime(OrtLibrary ort)
        : m_ort(std::move(ort))
    {
    }

    [[nodiscard]] const RuntimeInfo& info() const override { return m_ort.info; }

    [[nodiscard]] Session load(GraphFile file, Execution execution, const Job& job,
                               const std::vector<std::string>& observed) const override
    {
        std::unordered_set<std::string> outputs;
        for (const ValueInfo& output : file.graph.outputs)
            outputs.insert(output.name);
        for (const std::string& name : observed) {
            if (outputs.insert(name).second)
                file.graph.outputs.push_back({.name = name});
        }
        pinDraws(file);
        return OrtModel::load(std::make_shared<OrtModel>(m_ort, file, execution), job);
    }

    [[nodiscard]] Session loadFile(const Path& path, Execution execution,
                                   const Job& job) const override
    {
        GraphFile file = readOnnx(path).content;
        if (drawsAtRandom(file.graph))
            return load(std::move(file), execution, job, {});
        const auto model = std::make_shared<OrtModel>(m_ort, file, execution, path);
        file = {};
        return OrtModel::load(model, job);
    }

    [[nodiscard]] std::vector<Node> fusedNodes(const GraphFile& file, const Job& job) const override
    {
        // It tells only by writing the model. That file is never committed.
        const StagedOutput scratch(std::filesystem::temp_directory_path()
                                   / "quantscope-fused.onnx");
        auto model = std::make_shared<OrtModel>(m_ort, file, Execution::Deployed);
        model->set(&OrtApi::SetSessionGraphOptimizationLevel, ORT_ENABLE_EXTENDED);
        model->set(&OrtApi::AddSessionConfigEntry, "session.disable_prepacking", "1");
        model->saveOptimizedAs(scratch.stagedPath());
        OrtModel::load(std::move(model), job);
        return readOnnx(scratch.stagedPath()).content.graph.nodes;
    }

    [[nodiscard]] std::unique_ptr<KernelRecorder> record(const GraphFile& file,
                                                         const Job& job) const override
    {
        return recordKernels(m_ort, file, job);
    }

private:
    OrtLibrary m_ort;
};

} // namespace

SharedRuntime openRuntime(const RuntimeChoice& choice)
{
    OrtLibrary ort = choice.library.empty() ? bundledLibrary() : openLibrary(choice.library);
    ort.info.provider = choice.provider;
    if (choice.provider == Provider::Cuda)
        requireCudaProvider(ort);
    return std::make_shared<OnnxRuntime>(std::move(ort));
}

} // namespace quantscope
