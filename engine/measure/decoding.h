#pragma once

#include "engine/data/generation_config.h"
#include "engine/runtime/state.h"

namespace quantscope {

/// A loaded graph that gives logits for the next token.
struct DecoderSession {
    Session session;
    std::vector<ValueInfo> inputs;
    std::string logits;
    StateLinks cache; ///< The inputs of later steps that this graph's outputs fill.
};

/// Returns the input from among `given` under `name`, in the type that it is declared with.
[[nodiscard]] NamedTensor inputFrom(const std::vector<NamedTensor>& given, const std::string& name,
                                    const ValueInfo& declared);

/// One answer while a decoder makes it, with its key-value cache. A copy goes on by itself.
class Decoding {
public:
    /// `given` has the inputs that do not follow from the tokens: what comes from an encoder, and
    /// the empty cache. Both sessions must outlive this.
    Decoding(const DecoderSession& first, const DecoderSession& later,
             std::vector<NamedTensor> given);

    /// Runs the decoder on further tokens, and returns their logits as float32.
    Tensor read(std::span<const std::int64_t> tokens, const Job& job);

    /// The inputs that `read()` would run the decoder on.
    [[nodiscard]] std::vector<NamedTensor> inputsFor(std::span<const std::int64_t> tokens) const;

    /// The logits after the last token that was read.
    [[nodiscard]] const std::vector<float>& next() const { return m_next; }

    /// Adds to `answer`, which has been read, until that ends or has `most` tokens.
    void finish(std::vector<std::int64_t>& answer, const GenerationConfig& config, std::size_t most,
                const Job& job);

private:
    [[nodiscard]] const DecoderSession& current() const
    {
        return m_tokens.empty() ? *m_first : *m_later;
    }

    const DecoderSession* m_first;
    const DecoderSession* m_later;
    std::vector<NamedTensor> m_given;
    std::vector<std::int64_t> m_tokens;
    std::vector<float> m_next;
};

} // namespace quantscope
