#include "engine/data/text/tokenizer.h"

#include "engine/data/text/added_tokens.h"
#include "engine/data/text/json_file.h"
#include "engine/data/text/subwords.h"
#include "engine/data/text/text_steps.h"

#include <algorithm>

#include <QStringDecoder>

namespace quantscope {
namespace {

/// The special tokens before and after a single text.
using Frame = std::array<TokenIds, 2>;

void addToFrame(const nlohmann::json& json, Frame& frame, bool isNested = false)
{
    const auto type = json.at("type").get<std::string>();
    if (type == "Sequence" && !isNested) {
        for (const nlohmann::json& step : json.at("processors"))
            addToFrame(step, frame, true);
    } else if (type == "BertProcessing" || type == "RobertaProcessing") {
        frame = {TokenIds{json.at("cls").at(1).get<TokenId>()},
                 TokenIds{json.at("sep").at(1).get<TokenId>()}};
    } else if (type == "TemplateProcessing") {
        std::size_t side = 0;
        for (const nlohmann::json& piece : json.at("single")) {
            if (piece.contains("Sequence")) {
                side = 1;
                continue;
            }
            const auto name = piece.at("SpecialToken").at("id").get<std::string>();
            for (const nlohmann::json& id : json.at("special_tokens").at(name).at("ids"))
                frame.at(side).push_back(id.get<TokenId>());
        }
    } else if (type != "ByteLevel") {
        refuseTokenizerPart("the post-processor " + inQuotes(type));
    }
}

const nlohmann::json& partOf(const nlohmann::json& json, const char* key)
{
    static const nlohmann::json none;
    return json.contains(key) ? json[key] : none;
}

} // namespace

struct Tokenizer::Parts {
    explicit Parts(const nlohmann::json& json)
        : normalize(readNormalizer(partOf(json, "normalizer")))
        , words(readPreTokenizer(partOf(json, "pre_tokenizer")))
        , subwords(json.at("model"), words.isByteLevel)
        , padding(valueOr(partOf(json, "padding"), "pad_id",
                          subwords.find("[PAD]").value_or(subwords.find("<pad>").value_or(0))))
        , limit(valueOr<std::size_t>(partOf(json, "truncation"), "max_length", 0))
    {
        for (const nlohmann::json& token : partOf(json, "added_tokens")) {
            const QString content = QString::fromStdString(token.at("content"));
            if (valueOr(token, "normalized", false))
                inNormalized.add(token, normalize(content));
            else
                inOriginal.add(token, content);
        }
        if (const nlohmann::json& processor = partOf(json, "post_processor"); !processor.is_null())
            addToFrame(processor, frame);
    }

    Normalizer normalize;
    PreTokenizer words;
    Subwords subwords;
    TokenId padding;
    std::size_t limit;
    AddedTokens inOriginal;
    AddedTokens inNormalized;
    Frame frame;
};

Tokenizer::Tokenizer(const Path& path)
    : m_path(std::filesystem::is_directory(path) ? path / "tokenizer.json" : path)
    , m_parts(readJsonFile(m_path, [](const nlohmann::json& json) {
        const std::string kind = Subwords::kindOf(json.at("model"));
        if (kind != "WordPiece" && kind != "BPE")
            refuseTokenizerPart("a model of the kind " + inQuotes(kind));
        if (valueOr(json["model"], "byte_fallback", false))
            refuseTokenizerPart("a SentencePiece BPE model, with byte fallback");
        return std::make_shared<const Parts>(json);
    }))
{
}

TokenIds Tokenizer::encode(std::string_view text) const
{
    TokenIds ids;
    const Parts& parts = *m_parts;
    QStringDecoder decoder(QStringDecoder::Utf8, QStringDecoder::Flag::ConvertInitialBom);
    parts.inOriginal.split(decoder(QByteArrayView(text)), ids, [&](const QString& stretch) {
        parts.inNormalized.split(parts.normalize(stretch), ids, [&](const QString& plain) {
            for (const QString& word : parts.words.split(plain))
                parts.subwords.encode(word.toStdString(), ids);
        });
    });
    return ids;
}

TokenIds Tokenizer::framed(std::span<const TokenId> ids) const
{
    TokenIds all = m_parts->frame[0];
    std::ranges::copy(ids, std::back_inserter(all));
    std::ranges::copy(m_parts->frame[1], std::back_inserter(all));
    return all;
}

TokenId Tokenizer::padding() const
{
    return m_parts->padding;
}

std::optional<std::size_t> Tokenizer::limit() const
{
    return m_parts->limit > 0 ? std::optional(m_parts->limit) : std::nullopt;
}

std::string Tokenizer::textOf(TokenId id) const
{
    return m_parts->subwords.textOf(id);
}

} // namespace quantscope
