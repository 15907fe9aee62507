#include "engine/runtime/session.h"

#include "engine/base/parallel.h"
#include "engine/model/onnx_reader.h"
#include "engine/model/onnx_writer.h"
#include "engine/runtime/abandonable.h"
#include "engine/runtime/cuda_provider.h"
#include "engine/runtime/ort_messages.h"
#include "engine/runtime/ort_values.h"
#include "engine/runtime/packed_values.h"
#include "engine/runtime/pinned_draws.h"
#include "engine/runtime/runtime_choice.h"

#include <array>
#include <ctime>
#include <unordered_set>

namespace quantscope {
namespace {

constexpr std::uint32_t firstApiThatCancelsLoading = 22;

Ort::SessionOptions optionsFor(Execution execution)
{
    environment();
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(1);
    options.SetGraphOptimizationLevel(execution == Execution::Deployed ? ORT_ENABLE_ALL
                                                                       : ORT_DISABLE_ALL);
    // A pattern reserves a second copy of the first run's memory, and gains nothing over the arena.
    options.DisableMemPattern();
    return options;
}

/// To run `graph` with; see packed_values.h.
Ort::SessionOptions optionsFor(Execution execution, const Graph& graph)
{
    Ort::SessionOptions options = optionsFor(execution);
    if (computesPackedValues(graph)) {
        // This mode is the C interface's only way to keep each value in a buffer of its own. A run
        // still takes one thread, but from a pool whose size counts the caller too.
        options.SetExecutionMode(ORT_PARALLEL);
        options.SetInterOpNumThreads(static_cast<int>(threadCount()) + 1);
        options.AddConfigEntry("session.inter_op.allow_spinning", "0");
    }
    return options;
}

/// Whether it holds a type that came after opset 21, which every library that can be used runs.
bool holdsNewCodes(const Graph& graph)
{
    return std::ranges::any_of(graph.initializers, [](const NamedTensor& each) {
        return each.tensor.dtype() > DType::Int4;
    });
}

/// A model on its way into ONNX Runtime. It owns all that is read, so that it can be abandoned.
struct Loading {
    Ort::SessionOptions options;
    decltype(GraphFile::opsets) opsets;
    bool hasNewCodes = false;
    SplitModel model; ///< The session reads its tensors for as long as it lives.
    Path path;        ///< Where the model is a file instead.
    Provider provider = providerInUse();
    Ort::Session session{nullptr};

    [[nodiscard]] static Loading of(const GraphFile& file, Ort::SessionOptions options)
    {
        return {std::move(options), file.opsets, holdsNewCodes(file.graph), encodeSplit(file)};
    }

    void createSession()
    {
        session = path.empty()
            ? Ort::Session(environment(), model.encoded.data(), model.encoded.size(), options)
            : Ort::Session(environment(), path.c_str(), options);
    }
};

/// ONNX Runtime looks at the tensors' types and the file format's version first, but a new opset is
/// what brought those, and what the user can choose. So it is asked about the opsets alone.
std::optional<std::string> whyTooNew(const Ort::Exception& error, const Loading& loading)
{
    const auto explain = [&](const Ort::Exception& refusal) {
        return explainTooNew(refusal.what(), libraryInUse().title(), loading.hasNewCodes);
    };
    GraphFile file{.irVersion = 7, .opsets = loading.opsets};
    file.graph.name = "opsets";
    try {
        Loading::of(file, optionsFor(Execution::Exact)).createSession();
    } catch (const Ort::Exception& other) {
        if (std::optional<std::string> reason = explain(other))
            return reason;
    }
    return explain(error);
}

Loading load(Loading request, const Job& job)
{
    const auto loading = std::make_shared<Loading>(std::move(request));
    try {
        std::vector<std::string> names;
        std::vector<Ort::Value> values;
        for (const auto& [name, tensor] : loading->model.tensors) {
            names.push_back(name);
            values.push_back(borrow(tensor));
        }
        if (!names.empty())
            loading->options.AddExternalInitializers(names, values);
        if (loading->provider == Provider::Cuda)
            appendCudaProvider(Ort::GetApi(), loading->options);
        // ONNX Runtime heeds this only between the steps of loading, and one can take a minute.
        const std::stop_callback onStop(job.stop, [&] {
            if (libraryInUse().apiVersion >= firstApiThatCancelsLoading)
                loading->options.SetLoadCancellationFlag(true);
        });
        runOrAbandon([loading] { loading->createSession(); }, job);
    } catch (const Ort::Exception& error) {
        if (const std::optional<std::string> reason = whyTooNew(error, *loading))
            throw loading->path.empty() ? badInput(*reason)
                                        : badInput(shown(loading->path.filename()), ": ", *reason);
        throw badInput(libraryInUse().title(), " cannot load ",
                       loading->path.empty() ? "the model" : shown(loading->path.filename()), ". ",
                       plainMessage(error.what()));
    }
    return std::move(*loading);
}

Error runFailure(const Ort::Exception& error)
{
    return badInput(libraryInUse().title(), " cannot run the model on this data. ",
                    plainMessage(error.what()));
}

void saveOptimizedAs(const Path& path, Ort::SessionOptions& options)
{
    options.SetOptimizedModelFilePath(path.c_str());
    options.AddConfigEntry("session.optimized_model_external_initializers_file_name", "data");
}

double millisecondsOn(clockid_t clock)
{
    timespec now{};
    clock_gettime(clock, &now);
    return (static_cast<double>(now.tv_sec) * 1e3) + (static_cast<double>(now.tv_nsec) * 1e-6);
}

} // namespace

std::vector<Node> fusedNodes(const GraphFile& file, const Job& job)
{
    // It tells only by writing the model. That file is never committed.
    const StagedOutput scratch(std::filesystem::temp_directory_path() / "quantscope-fused.onnx");
    Ort::SessionOptions options = optionsFor(Execution::Deployed);
    options.SetGraphOptimizationLevel(ORT_ENABLE_EXTENDED);
    saveOptimizedAs(scratch.stagedPath(), options);
    options.AddConfigEntry("session.disable_prepacking", "1");
    load(Loading::of(file, std::move(options)), job);
    return readOnnx(scratch.stagedPath()).content.graph.nodes;
}

struct Session::State {
    std::vector<NamedTensor> borrowed;
    Ort::Session session{nullptr};
    bool worksElsewhere = false; ///< On a GPU, or on other threads than the caller's.

    void keep(Loading loaded, bool usesPool)
    {
        borrowed = std::move(loaded.model.tensors);
        session = std::move(loaded.session);
        worksElsewhere = usesPool || loaded.provider != Provider::Cpu;
    }

    /// Also gives the milliseconds that the run itself has taken.
    [[nodiscard]] std::pair<std::vector<Ort::Value>, double> run(
        const std::vector<NamedTensor>& inputs, const std::vector<std::string>& outputs,
        const Job& job)
    {
        try {
            std::vector<const char*> inputNames;
            std::vector<Ort::Value> values;
            for (const auto& [name, tensor] : inputs) {
                inputNames.push_back(name.c_str());
                values.push_back(borrow(tensor));
            }
            std::vector<const char*> outputNames(outputs.size());
            std::ranges::transform(outputs, outputNames.begin(), &std::string::c_str);

            Ort::RunOptions options;
            const std::stop_callback onStop(job.stop, [&] { options.SetTerminate(); });
            const clockid_t clock = worksElsewhere ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
            const double start = millisecondsOn(clock);
            std::vector<Ort::Value> results =
                session.Run(options, inputNames.data(), values.data(), values.size(),
                            outputNames.data(), outputNames.size());
            return {std::move(results), millisecondsOn(clock) - start};
        } catch (const Ort::Exception& error) {
            job.throwIfCancelled();
            throw runFailure(error);
        }
    }
};

std::string_view nameOf(Execution execution)
{
    return std::array{"deployed", "exact", "emulated"}.at(static_cast<std::size_t>(execution));
}

std::string_view describe(Execution execution)
{
    return std::array{"as deployed", "exactly, with nothing fused",
                      "as emulated in float operators"}
        .at(static_cast<std::size_t>(execution));
}

std::string runtimeVersion()
{
    return libraryInUse().version;
}

Session::Session()
    : m_state(std::make_shared<State>())
{
}

Session::Session(GraphFile file, Execution execution, const std::vector<std::string>& observed,
                 const Job& job)
    : Session()
{
    std::unordered_set<std::string> outputs;
    for (const ValueInfo& output : file.graph.outputs)
        outputs.insert(output.name);
    for (const std::string& name : observed) {
        if (outputs.insert(name).second)
            file.graph.outputs.push_back({.name = name});
    }

    pinDraws(file);
    m_state->keep(load(Loading::of(file, optionsFor(execution, file.graph)), job),
                  computesPackedValues(file.graph));
}

Session::Session(const Path& path, Execution execution, const Job& job)
    : Session()
{
    GraphFile file = readOnnx(path).content;
    if (drawsAtRandom(file.graph)) {
        *this = Session(std::move(file), execution, {}, job);
        return;
    }
    const bool usesPool = computesPackedValues(file.graph);
    Loading loading{
        optionsFor(execution, file.graph), file.opsets, holdsNewCodes(file.graph), {}, path};
    file = {};
    m_state->keep(load(std::move(loading), job), usesPool);
}

Session Session::onCpu(const GraphFile& file, Execution execution)
{
    Loading loading = Loading::of(file, optionsFor(execution, file.graph));
    loading.provider = Provider::Cpu;
    Session result;
    result.m_state->keep(load(std::move(loading), {}), computesPackedValues(file.graph));
    return result;
}

DType Session::outputType(const std::string& name) const
{
    const std::vector<std::string> names = m_state->session.GetOutputNames();
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
        return DType::Undefined;
    const Ort::TypeInfo type = m_state->session.GetOutputTypeInfo(found - names.begin());
    if (type.GetONNXType() != ONNX_TYPE_TENSOR)
        return DType::Undefined;
    return static_cast<DType>(type.GetTensorTypeAndShapeInfo().GetElementType());
}

DType Session::elementType(const std::string& name) const
{
    const std::vector<std::string> names = m_state->session.GetOutputNames();
    const auto found = std::ranges::find(names, name);
    return found == names.end()
        ? DType::Undefined
        : elementTypeOf(m_state->session.GetOutputTypeInfo(found - names.begin()));
}

std::vector<Tensor> Session::run(const std::vector<NamedTensor>& inputs,
                                 const std::vector<std::string>& outputs, const Job& job) const
{
    std::vector<Ort::Value> values = m_state->run(inputs, outputs, job).first;
    std::vector<Tensor> results;
    results.reserve(values.size());
    try {
        for (Ort::Value& value : values)
            results.push_back(adopt(std::move(value)));
    } catch (const Ort::Exception& error) {
        throw runFailure(error);
    }
    return results;
}

double Session::timeRun(const std::vector<NamedTensor>& inputs, const Job& job) const
{
    return m_state->run(inputs, m_state->session.GetOutputNames(), job).second;
}

Session Session::recording(const GraphFile& file, const Path& optimized, const Job& job)
{
    // The record would hold the time that it takes to queue each kernel.
    if (providerInUse() != Provider::Cpu)
        throw badInput("Single nodes can be timed only on the CPU. Choose the provider 'cpu'.");
    Ort::SessionOptions options = optionsFor(Execution::Deployed, file.graph);
    saveOptimizedAs(optimized, options);
    options.EnableProfiling(optimized.c_str());
    Session result;
    result.m_state->keep(load(Loading::of(file, std::move(options)), job),
                         computesPackedValues(file.graph));
    return result;
}

Path Session::finishRecording() const
{
    return m_state->session.EndProfilingAllocated(Ort::AllocatorWithDefaultOptions()).get();
}

} // namespace quantscope
