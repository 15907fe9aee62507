#include "engine/data/audio/words.h"

#include <QString>
#include <algorithm>

namespace quantscope {
namespace {

bool isWordCharacter(char32_t character)
{
    return QChar::isLetterOrNumber(character) || character == U'_';
}

std::string lowerCaseWord(QString word)
{
    // Qt does not know that a sigma has another form at the end of a word.
    if (word.size() > 1 && word.endsWith(u'Σ'))
        word.back() = u'ς';
    return word.toLower().toStdString();
}

} // namespace

std::vector<TextPiece> piecesOf(std::string_view text)
{
    const std::u32string characters = QString::fromUtf8(text).toStdU32String();
    std::vector<TextPiece> pieces;
    for (std::u32string_view left = characters; !left.empty();) {
        const bool isWord = isWordCharacter(left.front());
        const std::size_t length = std::ranges::find(left, !isWord, isWordCharacter) - left.begin();
        const QString piece = QString::fromStdU32String(std::u32string(left.substr(0, length)));
        pieces.push_back({.text = piece.toStdString(), .word = isWord ? lowerCaseWord(piece) : ""});
        left.remove_prefix(length);
    }
    return pieces;
}

} // namespace quantscope
