#pragma once

#include "engine/runtime/runtime.h"

struct llama_model;

namespace quantscope {

/// llama.cpp on the CPU. It runs only GGUF files, and its library is loaded with the first of them.
[[nodiscard]] SharedRuntime llamaRuntime();

/// A language model in llama.cpp. Its inputs are those that model/gguf_weights.h names.
class LlamaSession final : public LoadedModel {
public:
    /// What one weight has made of one token.
    struct Product {
        std::string_view weight;
        std::size_t matrix = 0;       ///< The expert, where the weight has several.
        std::span<const float> input; ///< Empty for a lookup.
        std::span<float> result;      ///< The run goes on with whatever is left here.
    };
    using Observer = std::function<void(const Product&)>;

    LlamaSession(const Path& path, const Job& job);

    /// Returns the logits, as [1, tokens, vocabulary].
    [[nodiscard]] Tensor observe(const std::vector<NamedTensor>& inputs, Observer observer,
                                 const Job& job) const;

    [[nodiscard]] DType outputType(const std::string& /*name*/) const override
    {
        return DType::Float32;
    }
    [[nodiscard]] DType elementType(const std::string& /*name*/) const override
    {
        return DType::Float32;
    }
    [[nodiscard]] std::vector<Tensor> run(const std::vector<NamedTensor>& inputs,
                                          const std::vector<std::string>& outputs,
                                          const Job& job) const override;
    [[nodiscard]] double timeRun(const std::vector<NamedTensor>& inputs,
                                 const Job& job) const override;

private:
    std::shared_ptr<llama_model> m_model;
};

} // namespace quantscope
