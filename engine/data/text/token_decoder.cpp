#include "engine/data/text/token_decoder.h"

#include "engine/data/text/byte_tokens.h"
#include "engine/data/text/json_file.h"
#include "engine/data/text/metaspace.h"
#include "engine/data/text/replacement.h"

#include <algorithm>

namespace quantscope {
namespace {

using Tokens = TokenDecoder::Tokens;

/// Returns a step that rewrites each token, knowing whether it is the first.
TokenDecoder::Step onEachToken(std::function<std::string(std::string_view, bool)> rewritten)
{
    return [rewritten = std::move(rewritten)](Tokens& tokens) {
        for (std::size_t i = 0; i < tokens.size(); ++i)
            tokens[i] = rewritten(tokens[i], i == 0);
    };
}

void fuseTokens(Tokens& tokens)
{
    std::string all;
    for (const std::string& token : tokens)
        all += token;
    tokens = {std::move(all)};
}

void decodeByteLevel(Tokens& tokens)
{
    std::ranges::transform(tokens, tokens.begin(), bytesSpelledBy);
    fuseTokens(tokens);
    tokens[0] = repairedUtf8(tokens[0]);
}

/// A run of bytes becomes one token. If any of it is not UTF-8, each of its bytes is replaced.
void decodeFallbackBytes(Tokens& tokens)
{
    Tokens result;
    std::string run;
    const auto endRun = [&] {
        if (repairedUtf8(run) != run)
            result.insert(result.end(), run.size(), "\uFFFD");
        else if (!run.empty())
            result.push_back(run);
        run.clear();
    };
    for (std::string& token : tokens) {
        if (const std::optional<char> byte = fallbackByteOf(token)) {
            run += *byte;
        } else {
            endRun();
            result.push_back(std::move(token));
        }
    }
    endRun();
    tokens = std::move(result);
}

/// Removes the spaces that splitting English text leaves before punctuation and contractions.
std::string withoutSplitSpaces(std::string text)
{
    constexpr std::array<std::pair<const char*, const char*>, 11> repairs{{{" .", "."},
                                                                           {" ?", "?"},
                                                                           {" !", "!"},
                                                                           {" ,", ","},
                                                                           {" ' ", "'"},
                                                                           {" n't", "n't"},
                                                                           {" 'm", "'m"},
                                                                           {" do not", " don't"},
                                                                           {" 's", "'s"},
                                                                           {" 've", "'ve"},
                                                                           {" 're", "'re"}}};
    for (const auto& [split, whole] : repairs)
        text = withReplaced(text, split, whole);
    return text;
}

TokenDecoder::Step wordPieceDecoder(const nlohmann::json& json)
{
    return onEachToken(
        [prefix = valueOr<std::string>(json, "prefix", "##"),
         cleans = valueOr(json, "cleanup", true)](std::string_view token, bool isFirst) {
            std::string text(token);
            if (!isFirst)
                text = text.starts_with(prefix) ? text.substr(prefix.size()) : ' ' + text;
            return cleans ? withoutSplitSpaces(text) : text;
        });
}

TokenDecoder::Step stripDecoder(const nlohmann::json& json)
{
    const auto content = json.at("content").get<std::string>();
    if (content.empty())
        throw badInput("its decoder 'Strip' names no character to strip.");
    return onEachToken([content, atStart = json.at("start").get<std::size_t>(),
                        atEnd = json.at("stop").get<std::size_t>()](std::string_view token, bool) {
        for (std::size_t i = 0; i < atStart && token.starts_with(content); ++i)
            token.remove_prefix(content.size());
        for (std::size_t i = 0; i < atEnd && token.ends_with(content); ++i)
            token.remove_suffix(content.size());
        return std::string(token);
    });
}

TokenDecoder::Step singleDecoder(const nlohmann::json& json)
{
    const auto type = json.at("type").get<std::string>();
    if (type == "ByteLevel")
        return decodeByteLevel;
    if (type == "ByteFallback")
        return decodeFallbackBytes;
    if (type == "Fuse")
        return fuseTokens;
    if (type == "WordPiece")
        return wordPieceDecoder(json);
    if (type == "Strip")
        return stripDecoder(json);
    if (type == "Metaspace")
        return onEachToken(std::bind_front(&Metaspace::decoded, Metaspace(json)));
    if (type == "Replace")
        return onEachToken([replaced = Replacement(json)](std::string_view token, bool) {
            return replaced(token);
        });
    return [type](Tokens&) {
        throw badInput("The tokenizer's decoder ", inQuotes(type),
                       " cannot be run here, so its tokens cannot be turned into text.");
    };
}

} // namespace

TokenDecoder::TokenDecoder(const nlohmann::json& json)
{
    if (json.is_null())
        m_steps.push_back(onEachToken([](std::string_view token, bool isFirst) {
            return std::string(isFirst ? "" : " ").append(token);
        }));
    else if (json.at("type") == "Sequence")
        std::ranges::transform(json.at("decoders"), std::back_inserter(m_steps), singleDecoder);
    else
        m_steps.push_back(singleDecoder(json));
}

std::string TokenDecoder::joined(Tokens tokens) const
{
    for (const Step& step : m_steps)
        step(tokens);
    fuseTokens(tokens);
    return std::move(tokens[0]);
}

} // namespace quantscope
