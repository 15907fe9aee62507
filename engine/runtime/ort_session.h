#pragma once

#include "engine/model/onnx_writer.h"
#include "engine/runtime/ort_api.h"

namespace quantscope {

/// A model in ONNX Runtime. It owns all that loading reads, so that loading can be abandoned.
class OrtModel final : public LoadedModel {
public:
    /// Only prepares to load `file`. With a `path`, the runtime will read it from there by itself.
    OrtModel(OrtLibrary ort, const GraphFile& file, Execution execution, Path path = {});

    /// Loads the model, and returns it. A stopped job does not wait for that.
    static std::shared_ptr<OrtModel> load(std::shared_ptr<OrtModel> model, const Job& job);

    /// Sets an option ahead of loading, through a function that takes the session's options first.
    template <typename Function, typename... Arguments>
    void set(Function OrtApi::* function, Arguments... arguments)
    {
        m_ort.call(function, m_options.get(), arguments...);
    }

    /// Has loading write the graph that the runtime makes of the model.
    void saveOptimizedAs(const Path& path);

    /// Returns the file that holds the kernels' times, in Chrome's trace format.
    [[nodiscard]] Path endProfiling() const;

    /// These two throw an OrtFault. A run also gives the milliseconds that it has taken.
    void createSession();
    [[nodiscard]] std::pair<std::vector<Owned<OrtValue>>, double> runRaw(
        const std::vector<NamedTensor>& inputs, const std::vector<std::string>& outputs,
        const Job& job) const;

    [[nodiscard]] DType outputType(const std::string& name) const override;
    [[nodiscard]] DType elementType(const std::string& name) const override;
    [[nodiscard]] std::vector<Tensor> run(const std::vector<NamedTensor>& inputs,
                                          const std::vector<std::string>& outputs,
                                          const Job& job) const override;
    [[nodiscard]] double timeRun(const std::vector<NamedTensor>& inputs,
                                 const Job& job) const override;
    [[nodiscard]] std::optional<std::vector<NodeOnCpu>> leftToCpu() const override;

private:
    [[nodiscard]] Owned<OrtTypeInfo> typeOfOutput(const std::string& name) const;
    [[nodiscard]] Error loadFailure(const OrtFault& fault) const;
    [[nodiscard]] Error runFailure(const OrtFault& fault, const Job& job) const;

    OrtLibrary m_ort;
    Path m_path;
    SplitModel m_model; ///< The session reads its tensors for as long as it lives.
    decltype(GraphFile::opsets) m_opsets;
    bool m_hasNewCodes;
    std::string m_advice;  ///< It follows a refusal to load.
    bool m_worksElsewhere; ///< On a GPU, or on other threads than the caller's.
    Owned<OrtSessionOptions> m_options;
    Owned<OrtSession> m_session{nullptr, nullptr};
    std::vector<std::string> m_outputs;
};

} // namespace quantscope
