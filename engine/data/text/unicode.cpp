#include "engine/data/text/unicode.h"

#include "engine/base/error.h"

#include <QStringDecoder>

namespace quantscope {

std::string readTextFile(const Path& path)
{
    constexpr std::uint64_t mostBytes = 256'000'000;
    const MappedFile file(path);
    if (file.stamp().size > mostBytes)
        throw badInput(shown(path), " is larger than the ", formatBytes(mostBytes),
                       " that a text file may have. A few hundred kB are plenty.");
    const QByteArrayView bytes(file.text());
    QStringDecoder decoder(QStringDecoder::encodingForData(bytes).value_or(QStringDecoder::Utf8),
                           QStringDecoder::Flag::Stateless);
    QString text = decoder(bytes);
    file.stamp().requireUnchanged();
    if (decoder.hasError() || text.contains(QChar::Null))
        throw badInput(shown(path), " is not UTF-8 text. Save it again as UTF-8.");
    return text.replace("\r\n", "\n").replace('\r', '\n').toStdString();
}

std::string fromUtf32(std::string_view bytes, bool isBigEndian)
{
    QStringDecoder decoder(isBigEndian ? QStringDecoder::Utf32BE : QStringDecoder::Utf32LE);
    return QString(decoder(QByteArrayView(bytes))).toStdString();
}

} // namespace quantscope
