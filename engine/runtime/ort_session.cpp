#include "engine/runtime/ort_session.h"

#include "engine/base/parallel.h"
#include "engine/runtime/abandonable.h"
#include "engine/runtime/cuda_provider.h"
#include "engine/runtime/ort_messages.h"
#include "engine/runtime/ort_values.h"
#include "engine/runtime/packed_values.h"
#include "engine/runtime/plugin_provider.h"

#include <algorithm>
#include <mutex>

namespace quantscope {

namespace {

constexpr std::uint32_t firstApiThatCancelsLoading = 22;

/// Whether it holds a type that came after opset 21, which every library that can be used runs.
bool holdsNewCodes(const Graph& graph)
{
    return std::ranges::any_of(graph.initializers, [](const NamedTensor& each) {
        return each.tensor.dtype() > DType::Int4;
    });
}

/// Tensors as the C interface takes them.
struct BorrowedValues {
    BorrowedValues(const OrtLibrary& ort, const std::vector<NamedTensor>& tensors)
    {
        for (const auto& [name, tensor] : tensors) {
            names.push_back(name.c_str());
            values.push_back(owners.emplace_back(borrow(ort, tensor)).get());
        }
    }

    std::vector<const char*> names;
    std::vector<const OrtValue*> values;
    std::vector<Owned<OrtValue>> owners;
};

} // namespace

OrtModel::OrtModel(OrtLibrary ort, const GraphFile& file, Execution execution, Path path)
    : m_ort(std::move(ort))
    , m_path(std::move(path))
    , m_model(m_path.empty() ? encodeSplit(file) : SplitModel())
    , m_opsets(file.opsets)
    , m_hasNewCodes(holdsNewCodes(file.graph))
    , m_advice(adviceOnTypes(file.graph))
    , m_worksElsewhere(m_ort.info.provider == Provider::Cuda || m_ort.pluginDevice != nullptr)
    , m_options(m_ort.make(&OrtApi::ReleaseSessionOptions, &OrtApi::CreateSessionOptions))
{
    set(&OrtApi::SetIntraOpNumThreads, 1);
    set(&OrtApi::SetSessionGraphOptimizationLevel,
        execution == Execution::Deployed ? ORT_ENABLE_ALL : ORT_DISABLE_ALL);
    // A pattern reserves a second copy of the first run's memory, and gains nothing over the arena.
    set(&OrtApi::DisableMemPattern);
    if (computesPackedValues(file.graph)) {
        // This mode is the C interface's only way to keep each value in a buffer of its own. A run
        // still takes one thread, but from a pool whose size counts the caller too.
        set(&OrtApi::SetSessionExecutionMode, ORT_PARALLEL);
        set(&OrtApi::SetInterOpNumThreads, static_cast<int>(threadCount()) + 1);
        set(&OrtApi::AddSessionConfigEntry, "session.inter_op.allow_spinning", "0");
        m_worksElsewhere = true;
    }
}

void OrtModel::saveOptimizedAs(const Path& path)
{
    set(&OrtApi::SetOptimizedModelFilePath, path.c_str());
    set(&OrtApi::AddSessionConfigEntry, "session.optimized_model_external_initializers_file_name",
        "data");
}

void OrtModel::createSession()
{
    const OrtEnv* environment = m_ort.environment();
    const BorrowedValues weights(m_ort, m_model.tensors);
    if (!weights.names.empty())
        set(&OrtApi::AddExternalInitializers, weights.names.data(), weights.values.data(),
            weights.names.size());
    if (m_ort.info.provider == Provider::Cuda)
        appendCudaProvider(m_ort, m_options.get());
    if (m_ort.pluginDevice != nullptr)
        appendPlugin(m_ort, m_options.get());
    const std::string encoded = std::move(m_model.encoded);
    m_session = m_path.empty()
        ? m_ort.make(&OrtApi::ReleaseSession, &OrtApi::CreateSessionFromArray, environment,
                     encoded.data(), encoded.size(), m_options.get())
        : m_ort.make(&OrtApi::ReleaseSession, &OrtApi::CreateSession, environment, m_path.c_str(),
                     m_options.get());
    m_outputs.resize(m_ort.get<std::size_t>(&OrtApi::SessionGetOutputCount, m_session.get()));
    for (std::size_t i = 0; i < m_outputs.size(); ++i)
        m_outputs[i] = m_ort.text(&OrtApi::SessionGetOutputName, m_session.get(), i);
}

std::shared_ptr<OrtModel> OrtModel::load(std::shared_ptr<OrtModel> model, const Job& job)
{
    try {
        // ONNX Runtime heeds this only between the steps of loading, and one can take a minute.
        const std::stop_callback onStop(job.stop, [&] {
            if (model->m_ort.apiVersion >= firstApiThatCancelsLoading)
                model->set(&OrtApi::SessionOptionsSetLoadCancellationFlag, true);
        });
        runOrAbandon([model] { model->createSession(); }, job);
    } catch (const OrtFault& fault) {
        throw model->loadFailure(fault);
    }
    return model;
}

Error OrtModel::loadFailure(const OrtFault& fault) const
{
    // ONNX Runtime looks at the tensors' types and the file format's version first, but a new opset
    // is what brought those, and what the user can choose. So it is asked about the opsets alone.
    const std::string title =
        m_ort.pluginDevice != nullptr ? m_ort.info.description() : m_ort.info.title();
    std::optional<std::string> tooNew;
    try {
        OrtLibrary onCpu = m_ort;
        onCpu.info.provider = Provider::Cpu;
        onCpu.pluginDevice = nullptr;
        GraphFile file{.irVersion = 7, .opsets = m_opsets};
        file.graph.name = "opsets";
        OrtModel(onCpu, file, Execution::Exact).createSession();
    } catch (const OrtFault& other) {
        tooNew = explainTooNew(other.what(), title, m_hasNewCodes);
    }
    if (!tooNew)
        tooNew = explainTooNew(fault.what(), title, m_hasNewCodes);
    if (tooNew)
        return m_path.empty() ? badInput(*tooNew)
                              : badInput(shown(m_path.filename()), ": ", *tooNew);
    return badInput(title, " cannot load ", m_path.empty() ? "the model" : shown(m_path.filename()),
                    ". ", plainMessage(fault.what()), m_advice);
}

Error OrtModel::runFailure(const OrtFault& fault, const Job& job) const
{
    job.throwIfCancelled();
    return badInput(m_ort.info.title(), " cannot run the model on this data. ",
                    plainMessage(fault.what()));
}

Owned<OrtTypeInfo> OrtModel::typeOfOutput(const std::string& name) const
{
    const auto found = std::ranges::find(m_outputs, name);
    if (found == m_outputs.end())
        return {nullptr, nullptr};
    return m_ort.make(&OrtApi::ReleaseTypeInfo, &OrtApi::SessionGetOutputTypeInfo, m_session.get(),
                      found - m_outputs.begin());
}

DType OrtModel::outputType(const std::string& name) const
{
    const Owned<OrtTypeInfo> type = typeOfOutput(name);
    return type
            && m_ort.get<ONNXType>(&OrtApi::GetOnnxTypeFromTypeInfo, type.get()) == ONNX_TYPE_TENSOR
        ? elementTypeOf(m_ort, type.get())
        : DType::Undefined;
}

DType OrtModel::elementType(const std::string& name) const
{
    const Owned<OrtTypeInfo> type = typeOfOutput(name);
    return type ? elementTypeOf(m_ort, type.get()) : DType::Undefined;
}

std::pair<std::vector<Owned<OrtValue>>, double> OrtModel::runRaw(
    const std::vector<NamedTensor>& inputs, const std::vector<std::string>& outputs,
    const Job& job) const
{
    // A plugin need not allow several runs at once.
    static std::mutex onPlugin;
    const auto turn =
        m_ort.pluginDevice != nullptr ? std::unique_lock(onPlugin) : std::unique_lock<std::mutex>();
    const BorrowedValues given(m_ort, inputs);
    std::vector<const char*> names(outputs.size());
    std::ranges::transform(outputs, names.begin(), &std::string::c_str);
    std::vector<OrtValue*> made(outputs.size());
    std::vector<Owned<OrtValue>> results;
    results.reserve(made.size());

    const auto options = m_ort.make(&OrtApi::ReleaseRunOptions, &OrtApi::CreateRunOptions);
    const std::stop_callback onStop(
        job.stop, [&] { m_ort.call(&OrtApi::RunOptionsSetTerminate, options.get()); });
    const double start = millisecondsSpent(m_worksElsewhere);
    m_ort.call(&OrtApi::Run, m_session.get(), options.get(), given.names.data(),
               given.values.data(), given.values.size(), names.data(), names.size(), made.data());
    const double milliseconds = millisecondsSpent(m_worksElsewhere) - start;
    for (OrtValue* value : made)
        results.emplace_back(value, m_ort.api->ReleaseValue);
    return {std::move(results), milliseconds};
}

std::vector<Tensor> OrtModel::run(const std::vector<NamedTensor>& inputs,
                                  const std::vector<std::string>& outputs, const Job& job) const
{
    try {
        std::vector<Owned<OrtValue>> values = runRaw(inputs, outputs, job).first;
        std::vector<Tensor> results;
        results.reserve(values.size());
        for (Owned<OrtValue>& value : values)
            results.push_back(adopt(m_ort, std::move(value)));
        return results;
    } catch (const OrtFault& fault) {
        throw runFailure(fault, job);
    }
}

double OrtModel::timeRun(const std::vector<NamedTensor>& inputs, const Job& job) const
{
    try {
        return runRaw(inputs, m_outputs, job).second;
    } catch (const OrtFault& fault) {
        throw runFailure(fault, job);
    }
}

std::optional<std::vector<NodeOnCpu>> OrtModel::leftToCpu() const
{
    return nodesLeftToCpu(m_ort, m_session.get());
}

Path OrtModel::endProfiling() const
{
    return m_ort.text(&OrtApi::SessionEndProfiling, m_session.get());
}

} // namespace quantscope
