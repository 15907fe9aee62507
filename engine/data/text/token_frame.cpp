#include "engine/data/text/token_frame.h"

#include "engine/data/text/json_file.h"
#include "engine/data/text/text_steps.h"

#include <algorithm>

namespace quantscope {

TokenFrame::TokenFrame(const nlohmann::json& json)
{
    if (!json.is_null())
        read(json, false);
}

void TokenFrame::read(const nlohmann::json& json, bool isNested)
{
    const auto type = json.at("type").get<std::string>();
    if (type == "Sequence" && !isNested) {
        for (const nlohmann::json& step : json.at("processors"))
            read(step, true);
    } else if (type == "BertProcessing" || type == "RobertaProcessing") {
        const Piece start{.ids = {json.at("cls").at(1).get<TokenId>()}};
        const Piece end{.ids = {json.at("sep").at(1).get<TokenId>()}};
        m_single = {start, {.text = 0}, end};
        if (type == "BertProcessing")
            m_pair = {start, {.text = 0}, end, {.text = 1, .type = 1}, {.ids = end.ids, .type = 1}};
        else
            m_pair = {start, {.text = 0}, end, end, {.text = 1}, end};
    } else if (type == "TemplateProcessing") {
        m_single = piecesOf(json, "single");
        m_pair = piecesOf(json, "pair");
    } else if (type != "ByteLevel") {
        refuseTokenizerPart("the post-processor " + inQuotes(type));
    }
}

std::vector<TokenFrame::Piece> TokenFrame::piecesOf(const nlohmann::json& json, const char* key)
{
    std::vector<Piece> pieces;
    for (const nlohmann::json& item : partOf(json, key)) {
        const bool isText = item.contains("Sequence");
        const nlohmann::json& fields = item.at(isText ? "Sequence" : "SpecialToken");
        const auto name = fields.at("id").get<std::string>();
        Piece& piece = pieces.emplace_back(Piece{.type = valueOr(fields, "type_id", 0)});
        if (isText)
            piece.text = name == "B" ? 1 : 0;
        else
            json.at("special_tokens").at(name).at("ids").get_to(piece.ids);
    }
    return pieces;
}

Encoding TokenFrame::around(std::span<const TokenIds> texts) const
{
    const std::vector<Piece>& pieces = texts.size() == 1 ? m_single : m_pair;
    std::size_t placed = 0;
    Encoding result;
    for (const auto& [text, ids, type] : pieces) {
        placed = std::max(placed, text ? *text + 1 : 0);
        if (placed > texts.size())
            break;
        std::ranges::copy(text ? texts[*text] : ids, std::back_inserter(result.ids));
        result.types.resize(result.ids.size(), type);
    }
    if (placed != texts.size())
        throw badInput("The tokenizer's post-processor has no template for ",
                       texts.size() == 1 ? "a single text." : "a pair of texts.");
    return result;
}

} // namespace quantscope
