#include "engine/runtime/llama_vocabulary.h"

#include "engine/runtime/llama_library.h"

namespace quantscope {
namespace {

const llama_vocab* vocabularyOf(const std::shared_ptr<llama_model>& model)
{
    return LLAMA_CALL(llama_model_get_vocab, model.get());
}

} // namespace

LlamaVocabulary::LlamaVocabulary(const Path& path, const Job& job)
    : m_model(loadInLlama(path, true, job))
{
    if (LLAMA_CALL(llama_vocab_type, vocabularyOf(m_model)) == LLAMA_VOCAB_TYPE_NONE)
        throw badInput(shown(path), " has no tokenizer, so it cannot read text.");
}

std::vector<std::int64_t> LlamaVocabulary::encode(std::string_view text) const
{
    std::vector<llama_token> tokens(text.size() + 2);
    const auto fill = [&] {
        return LLAMA_CALL(llama_tokenize, vocabularyOf(m_model), text.data(),
                          static_cast<std::int32_t>(text.size()), tokens.data(),
                          static_cast<std::int32_t>(tokens.size()), true, false);
    };
    // A negative count is the room that it needs.
    const std::int32_t count = fill();
    tokens.resize(std::abs(count));
    if (count < 0)
        fill();
    return {tokens.begin(), tokens.end()};
}

std::string LlamaVocabulary::textOf(std::int64_t token) const
{
    if (token < 0 || token >= LLAMA_CALL(llama_vocab_n_tokens, vocabularyOf(m_model)))
        return {};
    std::string text(256, ' ');
    text.resize(std::max(LLAMA_CALL(llama_token_to_piece, vocabularyOf(m_model),
                                    static_cast<llama_token>(token), text.data(),
                                    static_cast<std::int32_t>(text.size()), 0, true),
                         0));
    return text;
}

std::optional<std::int64_t> LlamaVocabulary::start() const
{
    if (!LLAMA_CALL(llama_vocab_get_add_bos, vocabularyOf(m_model)))
        return std::nullopt;
    return LLAMA_CALL(llama_vocab_bos, vocabularyOf(m_model));
}

} // namespace quantscope
