#pragma once

#include "engine/measure/decoding.h"
#include "engine/model/model.h"
#include "engine/runtime/runtime.h"

namespace quantscope {

/// The loaded files of an encoder-decoder model, behind the inputs of its joined graph.
///
/// A run goes as generation does: the encoder once, and then the decoder token by token through its
/// cache, on the tokens of the feed. It returns their logits and, under `ownAnswerName`, the tokens
/// that the model would have chosen by itself.
class Generator final : public LoadedModel {
public:
    using PartLoader = std::function<Session(const ModelPart&)>;

    /// `parts` are those of `model`, or of an export of it.
    Generator(const Model& model, const std::vector<ModelPart>& parts, const PartLoader& load,
              Provider provider);

    /// Returns the prompt and the answer for a feed that has no tokens of the decoder yet.
    [[nodiscard]] std::vector<std::int64_t> generate(const std::vector<NamedTensor>& inputs,
                                                     const Job& job) const;

    /// The inputs of one run of a part, and the number of such runs in an answer.
    struct Stage {
        std::vector<NamedTensor> inputs;
        double runs = 1;
    };

    /// Returns the encoder's stage, the first step, and the step in the middle of the answer.
    [[nodiscard]] std::array<Stage, 3> stagesOf(const std::vector<NamedTensor>& inputs,
                                                const Job& job) const;

    [[nodiscard]] DType outputType(const std::string& name) const override;
    [[nodiscard]] DType elementType(const std::string& name) const override
    {
        return outputType(name);
    }
    [[nodiscard]] std::vector<Tensor> run(const std::vector<NamedTensor>& inputs,
                                          const std::vector<std::string>& outputs,
                                          const Job& job) const override;
    [[nodiscard]] double timeRun(const std::vector<NamedTensor>& inputs,
                                 const Job& job) const override;
    [[nodiscard]] std::optional<std::vector<NodeOnCpu>> leftToCpu() const override;

private:
    [[nodiscard]] std::vector<NamedTensor> encoderInputsFrom(
        const std::vector<NamedTensor>& inputs) const;
    [[nodiscard]] Decoding encode(const std::vector<NamedTensor>& inputs, const Job& job) const;

    GenerationConfig m_config;
    Provider m_provider;
    Session m_encoder;
    std::vector<ValueInfo> m_encoderInputs;
    std::string m_encoderOutput;
    std::vector<DecoderSession> m_decoders; ///< For the first step, and last that for later ones.
};

/// Loads a graph of `model`, or an export of it, as it will be used. A joined one is split first.
[[nodiscard]] Session loadAsUsed(const Runtime& runtime, const Model& model, GraphFile file,
                                 Execution execution, const Job& job);

} // namespace quantscope
