#pragma once

#include "engine/data/text/text_steps.h"

namespace quantscope {

/// The step "Metaspace" of a tokenizer.json. As in SentencePiece, a mark stands for each space and
/// starts the next word.
class Metaspace {
public:
    static constexpr std::string_view usualMark = "\u2581";

    explicit Metaspace(const nlohmann::json& json);

    /// Hands over the marked words. `isFirst` says whether `text` starts the whole text.
    void operator()(std::string_view text, bool isFirst, const TextSink& take) const;

    /// Returns a token with spaces for its marks. The first token of a text loses them instead.
    [[nodiscard]] std::string decoded(std::string_view token, bool isFirst) const;

private:
    std::string m_mark;
    bool m_splits;
    bool m_marksFirst = true;  ///< Whether the whole text gets a mark before it.
    bool m_marksOthers = true; ///< Whether each later part does, such as after an added token.
};

} // namespace quantscope
