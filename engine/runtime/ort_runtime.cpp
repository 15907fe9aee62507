// ONNX Runtime as a Runtime.

#include "engine/base/staged_output.h"
#include "engine/model/onnx_reader.h"
#include "engine/runtime/cuda_provider.h"
#include "engine/runtime/kernel_recorder.h"
#include "engine/runtime/ort_session.h"
#include "engine/runtime/pinned_draws.h"
#include "engine/runtime/plugin_provider.h"
#include "engine/runtime/runtime_library.h"
#include "engine/runtime/true_float16.h"

#include <unordered_set>

namespace quantscope {

namespace {

bool spellsOutFloat16(Execution execution)
{
    return execution == Execution::Emulated || execution == Execution::Rounded;
}

class OnnxRuntime final : public Runtime {
public:
    explicit OnnxRuntime(OrtLibrary ort, SharedRuntime ofExports = {})
        : m_ort(std::move(ort))
        , m_ofExports(std::move(ofExports))
    {
    }

    [[nodiscard]] const Runtime& forExports() const override
    {
        return m_ofExports ? *m_ofExports : *this;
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
        if (spellsOutFloat16(execution))
            spellOutFloat16(file);
        return OrtModel::load(std::make_shared<OrtModel>(m_ort, file, execution), job);
    }

    [[nodiscard]] Session loadFile(const Path& path, Execution execution,
                                   const Job& job) const override
    {
        GraphFile file = readOnnx(path).content;
        if (drawsAtRandom(file.graph) || spellsOutFloat16(execution))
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
    SharedRuntime m_ofExports;
};

} // namespace

SharedRuntime openRuntime(const RuntimeChoice& choice)
{
    OrtLibrary ort = choice.library.empty() ? bundledLibrary() : openLibrary(choice.library);
    ort.info.provider = choice.provider;
    if (choice.provider == Provider::Cuda)
        requireCudaProvider(ort);
    if (choice.provider != Provider::Plugin) {
        if (!choice.plugin.options.empty())
            throw badInput("Options are for a plugin provider, and none is chosen.");
        return std::make_shared<OnnxRuntime>(std::move(ort));
    }
    ort.info.plugin = choice.plugin;
    registerPlugin(ort);
    auto onPlugin = std::make_shared<OnnxRuntime>(ort);
    ort.pluginDevice = nullptr;
    return std::make_shared<OnnxRuntime>(std::move(ort), std::move(onPlugin));
}

} // namespace quantscope
