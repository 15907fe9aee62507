// Answers a JSON list of requests on its input with a tokenizer.json, for the Python tests. A text
// gets its ids and its first three ids, and a list of ids gets its text and each token's own.

#include "engine/data/text/tokenizer.h"

#include <iostream>
#include <nlohmann/json.hpp>

namespace {

using namespace quantscope;

nlohmann::json answerTo(const nlohmann::json& request, const Tokenizer& tokenizer)
{
    if (request.is_string()) {
        const auto text = request.get<std::string>();
        TokenIds ids;
        tokenizer.encode(text, [&ids](TokenId id) { ids.push_back(id); });
        return {{"ids", ids}, {"first", tokenizer.firstTokens(text, 3)}};
    }
    const auto ids = request.get<TokenIds>();
    std::vector<std::string> shown;
    shown.reserve(ids.size());
    for (const TokenId id : ids)
        shown.push_back(tokenizer.textOf(id));
    return {{"text", tokenizer.decode(ids)}, {"shown", shown}};
}

} // namespace

int main(int argc, char** argv)
{
    try {
        const Tokenizer tokenizer(argc > 1 ? argv[1] : ".");
        nlohmann::json answers = nlohmann::json::array();
        for (const nlohmann::json& request : nlohmann::json::parse(std::cin))
            answers.push_back(answerTo(request, tokenizer));
        std::cout << answers;
    } catch (const std::exception& error) {
        std::cerr << error.what();
        return 1;
    }
}
