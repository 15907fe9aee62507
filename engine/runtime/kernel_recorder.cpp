#include "engine/runtime/kernel_recorder.h"

#include "engine/base/staged_output.h"
#include "engine/model/onnx_reader.h"
#include "engine/runtime/ort_session.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>

namespace quantscope {
namespace {

/// By the node's name, the microseconds of each of its calls.
std::unordered_map<std::string, std::vector<double>> readTrace(const Path& path)
{
    using Trace = nlohmann::json;
    constexpr std::string_view suffix = "_kernel_time";
    std::unordered_map<std::string, std::vector<double>> calls;
    // Each event is dropped as soon as it has been read, since a loop makes very many.
    const auto onParsed = [&](int depth, Trace::parse_event_t what, const Trace& event) {
        if (depth != 1 || what != Trace::parse_event_t::object_end)
            return true;
        if (const std::string name = event.value("name", ""); name.ends_with(suffix))
            calls[name.substr(0, name.size() - suffix.size())].push_back(event.value("dur", 0.0));
        return false;
    };
    const MappedFile file(path);
    if (Trace::parse(file.text(), onParsed, false).is_discarded())
        throw failure("ONNX Runtime's record of its kernels' times cannot be read.");
    return calls;
}

class OrtRecorder final : public KernelRecorder {
public:
    OrtRecorder(std::shared_ptr<OrtModel> model, const Job& job)
        : m_model(std::move(model))
    {
        m_model->saveOptimizedAs(m_scratch.stagedPath());
        m_model->set(&OrtApi::EnableProfiling, m_scratch.stagedPath().c_str());
        OrtModel::load(m_model, job);
    }

    double run(const std::vector<NamedTensor>& inputs, const Job& job) override
    {
        ++m_runs;
        return m_model->timeRun(inputs, job);
    }

    [[nodiscard]] std::vector<RecordedKernel> finish() override;

private:
    /// It is never committed.
    StagedOutput m_scratch{std::filesystem::temp_directory_path() / "quantscope-profile.onnx"};
    std::shared_ptr<OrtModel> m_model;
    std::size_t m_runs = 0;
};

std::vector<RecordedKernel> OrtRecorder::finish()
{
    std::unordered_map<std::string, std::vector<double>> calls = readTrace(m_model->endProfiling());
    std::vector<RecordedKernel> kernels;
    forEachNode(readOnnx(m_scratch.stagedPath()).content.graph,
                [&](const Node& node, const NodePlace& /*place*/) {
                    std::vector<double>& times = calls[node.name];
                    if (!node.subgraphs.empty() || times.empty())
                        return;
                    const auto middle = times.begin() + ((std::ssize(times) - 1) / 2);
                    std::ranges::nth_element(times, middle);
                    // The record counts whole microseconds, and drops the rest.
                    kernels.push_back(
                        {{node.op, node.inputs, node.outputs, {}, node.name, node.domain},
                         (*middle + 0.5) / 1000 * static_cast<double>(times.size())
                             / static_cast<double>(m_runs)});
                });
    return kernels;
}

} // namespace

std::unique_ptr<KernelRecorder> recordKernels(const OrtLibrary& ort, const GraphFile& file,
                                              const Job& job)
{
    // The record would hold the time that it takes to queue each kernel.
    if (ort.info.provider != Provider::Cpu)
        throw badInput("Single nodes can be timed only on the CPU. Choose the provider 'cpu'.");
    return std::make_unique<OrtRecorder>(std::make_shared<OrtModel>(ort, file, Execution::Deployed),
                                         job);
}

} // namespace quantscope
