#pragma once

#include "engine/base/input_file.h"
#include "engine/base/job.h"

#include <optional>
#include <vector>

struct llama_model;

namespace quantscope {

/// The tokenizer in a GGUF file, as llama.cpp runs it.
class LlamaVocabulary {
public:
    explicit LlamaVocabulary(const Path& path, const Job& job = {});

    /// With the special tokens that the model puts around a text.
    [[nodiscard]] std::vector<std::int64_t> encode(std::string_view text) const;

    /// Empty for a number that is no token.
    [[nodiscard]] std::string textOf(std::int64_t token) const;

    /// The token that each text starts with, if the model has one.
    [[nodiscard]] std::optional<std::int64_t> start() const;

private:
    std::shared_ptr<llama_model> m_model;
};

} // namespace quantscope
