#pragma once

#include "engine/data/text/tokenizer.h"

#include <nlohmann/json_fwd.hpp>

namespace quantscope {

/// The post-processor of a tokenizer.json, which puts special tokens around a text or a pair of
/// texts, and gives each token its type.
class TokenFrame {
public:
    /// Takes null for none. Throws on a type that is not known here.
    explicit TokenFrame(const nlohmann::json& json);

    /// `texts` has one text or two.
    [[nodiscard]] Encoding around(std::span<const TokenIds> texts) const;

private:
    struct Piece {
        std::optional<std::size_t> text; ///< Which text stands here, if not `ids`.
        TokenIds ids;
        TokenId type = 0;
    };

    void read(const nlohmann::json& json, bool isNested);
    [[nodiscard]] static std::vector<Piece> piecesOf(const nlohmann::json& json, const char* key);

    std::vector<Piece> m_single{{.text = 0}};
    std::vector<Piece> m_pair{{.text = 0}, {.text = 1, .type = 1}};
};

} // namespace quantscope
