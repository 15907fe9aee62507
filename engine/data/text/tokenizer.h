#pragma once

#include "engine/base/input_file.h"

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace quantscope {

using TokenId = std::int32_t;
using TokenIds = std::vector<TokenId>;
using TokenSink = std::function<void(TokenId)>;

/// The tokens of one sample, with the special ones.
struct Encoding {
    TokenIds ids;
    TokenIds types;
    bool isTruncated = false;
};

/// Settings that other files of a model's folder lay over those of its tokenizer.json.
struct TokenizerOverrides {
    bool lowersCase = false;
    std::optional<bool> truncatesLeft;
    std::optional<bool> padsLeft;
    std::string paddingToken;
    /// Switches of a BertNormalizer or of a ByteLevel pre-tokenizer, by their keys there.
    std::map<std::string, bool> switches;
};

/// Runs a tokenizer.json of the kind WordPiece, BPE or Unigram, with the ids that Hugging Face's
/// `tokenizers` gives. Copies are cheap. All text must be valid UTF-8.
class Tokenizer {
public:
    struct Padding {
        TokenId id = 0;
        TokenId type = 0;
        bool isLeft = false;
    };

    /// `path` is the file or its folder. Throws on any other kind, and names it.
    explicit Tokenizer(const Path& path, const TokenizerOverrides& overrides = {});

    /// Returns the tokenizer.json that `path` is, or holds.
    [[nodiscard]] static Path fileAt(const Path& path);

    /// Hands over each token of the text, without the special tokens that go around it.
    void encode(std::string_view text, const TokenSink& take) const;

    /// Returns the first `count` of those, and reads little more of a long text than they need.
    [[nodiscard]] TokenIds firstTokens(std::string_view text, std::size_t count) const;

    /// Encodes one text or a pair, truncated to `room` tokens apart from the special ones.
    [[nodiscard]] Encoding sampleOf(std::span<const std::string> texts, std::size_t room) const;

    /// Puts the special tokens around one text or a pair.
    [[nodiscard]] Encoding framed(std::span<const TokenIds> texts) const;

    [[nodiscard]] Padding padding() const;

    /// The most tokens that the file allows a text, if it says.
    [[nodiscard]] std::optional<std::size_t> limit() const;

    /// Returns the text of the tokens as valid UTF-8. Special tokens and ids outside the vocabulary
    /// are skipped. Throws only if the file's decoder cannot be run here.
    [[nodiscard]] std::string decode(std::span<const TokenId> ids) const;

    /// Returns one token for display, with a space before it if it starts a word.
    [[nodiscard]] std::string textOf(TokenId id) const;
    [[nodiscard]] const Path& path() const { return m_path; }

private:
    struct Parts;

    Path m_path;
    std::shared_ptr<const Parts> m_parts;
};

} // namespace quantscope
