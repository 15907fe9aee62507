#include "engine/data/text/unicode.h"

#include "engine/base/error.h"

#include <QStringDecoder>
#include <bit>

namespace quantscope {
namespace {

QString decodedFile(const Path& path)
{
    constexpr std::uint64_t mostBytes = 256'000'000;
    const MappedFile file(path);
    if (file.stamp().size > mostBytes)
        throw badInput(shown(path), " is larger than the ", formatBytes(mostBytes),
                       " that a text file may have.");
    const QByteArrayView bytes(file.text());
    QStringDecoder decoder(QStringDecoder::encodingForData(bytes).value_or(QStringDecoder::Utf8),
                           QStringDecoder::Flag::Stateless);
    QString text = decoder(bytes);
    file.stamp().requireUnchanged();
    if (decoder.hasError() || text.contains(QChar::Null))
        throw badInput(shown(path), " is not UTF-8 text. Save it again as UTF-8.");
    return text;
}

} // namespace

std::string readTextFile(const Path& path)
{
    // Each copy is freed before the next but one is made.
    const QByteArray text = decodedFile(path).replace("\r\n", "\n").replace('\r', '\n').toUtf8();
    return text.toStdString();
}

Character characterAt(std::string_view text, std::size_t at)
{
    const auto first = static_cast<unsigned char>(text[at]);
    const auto bytes = static_cast<std::size_t>(std::countl_one(first));
    if (bytes == 0)
        return {.code = first};
    char32_t code = first & (0x7FU >> bytes);
    for (const unsigned char byte : text.substr(at + 1, bytes - 1))
        code = (code << 6U) | (byte & 0x3FU);
    return {.code = code, .bytes = bytes};
}

std::size_t characterStart(std::string_view text, std::size_t at)
{
    if (at >= text.size())
        return text.size();
    while (at > 0 && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U)
        --at;
    return at;
}

std::string fromUtf32(std::string_view bytes, bool isBigEndian)
{
    QStringDecoder decoder(isBigEndian ? QStringDecoder::Utf32BE : QStringDecoder::Utf32LE);
    return QString(decoder(QByteArrayView(bytes))).toStdString();
}

} // namespace quantscope
