#include "engine/runtime/session.h"

#include "engine/base/parallel.h"
#include "engine/model/onnx_reader.h"
#include "engine/model/onnx_writer.h"
#include "engine/runtime/ort_values.h"
#include "engine/runtime/packed_values.h"
#include "engine/runtime/pinned_draws.h"

#include <onnxruntime_cxx_api.h>

#include <array>
#include <ctime>
#include <unordered_set>

namespace quantscope {
namespace {

const Ort::Env& environment()
{
    // Its log would repeat on standard error what the exceptions already say.
    static const Ort::Env instance(ORT_LOGGING_LEVEL_FATAL, "quantscope");
    return instance;
}

Ort::SessionOptions optionsFor(Execution execution)
{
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

std::string oneLine(const Ort::Exception& error)
{
    std::string text(trimmed(error.what()));
    std::ranges::replace(text, '\n', ' ');
    return printable(text);
}

/// The session reads the model's tensors for as long as it lives.
Ort::Session load(const SplitModel& model, Ort::SessionOptions options)
{
    try {
        const Ort::Env& env = environment();
        std::vector<std::string> names;
        std::vector<Ort::Value> values;
        for (const auto& [name, tensor] : model.tensors) {
            names.push_back(name);
            values.push_back(borrow(tensor));
        }
        options.AddExternalInitializers(names, values);
        return {env, model.encoded.data(), model.encoded.size(), options};
    } catch (const Ort::Exception& error) {
        throw badInput("ONNX Runtime cannot load the model: ", oneLine(error));
    }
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

std::vector<Node> fusedNodes(const GraphFile& file)
{
    // It tells only by writing the model. That file is never committed.
    const StagedOutput scratch(std::filesystem::temp_directory_path() / "quantscope-fused.onnx");
    Ort::SessionOptions options = optionsFor(Execution::Deployed);
    options.SetGraphOptimizationLevel(ORT_ENABLE_EXTENDED);
    saveOptimizedAs(scratch.stagedPath(), options);
    options.AddConfigEntry("session.disable_prepacking", "1");
    load(encodeSplit(file), std::move(options));
    return readOnnx(scratch.stagedPath()).content.graph.nodes;
}

struct Session::State {
    std::vector<NamedTensor> borrowed;
    Ort::Session session{nullptr};
    bool usesPool = false; ///< Whether other threads than the caller's do the work.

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
            const clockid_t clock = usesPool ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
            const double start = millisecondsOn(clock);
            std::vector<Ort::Value> results =
                session.Run(options, inputNames.data(), values.data(), values.size(),
                            outputNames.data(), outputNames.size());
            return {std::move(results), millisecondsOn(clock) - start};
        } catch (const Ort::Exception& error) {
            job.throwIfCancelled();
            throw badInput("ONNX Runtime cannot run the model on this data: ", oneLine(error));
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
    return Ort::GetVersionString();
}

Session::Session()
    : m_state(std::make_shared<State>())
{
}

Session::Session(GraphFile file, Execution execution, const std::vector<std::string>& observed)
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
    SplitModel model = encodeSplit(file);
    m_state->session = load(model, optionsFor(execution, file.graph));
    m_state->borrowed = std::move(model.tensors);
    m_state->usesPool = computesPackedValues(file.graph);
}

Session::Session(const Path& path, Execution execution)
    : Session()
{
    try {
        const Ort::Env& env = environment();
        Ort::SessionOptions options{nullptr};
        {
            GraphFile file = readOnnx(path).content;
            if (drawsAtRandom(file.graph)) {
                *this = Session(std::move(file), execution);
                return;
            }
            m_state->usesPool = computesPackedValues(file.graph);
            options = optionsFor(execution, file.graph);
        }
        m_state->session = Ort::Session(env, path.c_str(), options);
    } catch (const Ort::Exception& error) {
        throw badInput("ONNX Runtime cannot load ", shown(path.filename()), ": ", oneLine(error));
    }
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
        throw badInput("ONNX Runtime cannot run the model on this data: ", oneLine(error));
    }
    return results;
}

double Session::timeRun(const std::vector<NamedTensor>& inputs, const Job& job) const
{
    return m_state->run(inputs, m_state->session.GetOutputNames(), job).second;
}

Session Session::recording(const GraphFile& file, const Path& optimized)
{
    Ort::SessionOptions options = optionsFor(Execution::Deployed, file.graph);
    saveOptimizedAs(optimized, options);
    options.EnableProfiling(optimized.c_str());
    SplitModel model = encodeSplit(file);
    Session result;
    *result.m_state = {{}, load(model, std::move(options)), computesPackedValues(file.graph)};
    result.m_state->borrowed = std::move(model.tensors);
    return result;
}

Path Session::finishRecording() const
{
    return m_state->session.EndProfilingAllocated(Ort::AllocatorWithDefaultOptions()).get();
}

} // namespace quantscope
