#pragma once

#include "engine/base/input_file.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace quantscope {

using TokenId = std::int32_t;
using TokenIds = std::vector<TokenId>;

/// Runs a tokenizer.json of the kind WordPiece or byte-level BPE, with the ids that Hugging Face's
/// `tokenizers` gives. Copies are cheap.
class Tokenizer {
public:
    /// `path` is the file or its folder. Throws on any other kind, and names it.
    explicit Tokenizer(const Path& path);

    /// Without the special tokens that go around a text.
    [[nodiscard]] TokenIds encode(std::string_view text) const;

    /// With them.
    [[nodiscard]] TokenIds framed(std::span<const TokenId> ids) const;

    [[nodiscard]] TokenId padding() const;

    /// The most tokens that the file allows a text, if it says.
    [[nodiscard]] std::optional<std::size_t> limit() const;

    [[nodiscard]] std::string textOf(TokenId id) const;
    [[nodiscard]] const Path& path() const { return m_path; }

private:
    struct Parts;

    Path m_path;
    std::shared_ptr<const Parts> m_parts;
};

} // namespace quantscope
