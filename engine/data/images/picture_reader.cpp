// The one file of the engine that uses Qt.
#include "engine/base/error.h"
#include "engine/data/images/picture.h"
#include "engine/data/images/picture_metadata.h"

#include <QBuffer>
#include <QFile>
#include <QImageReader>
#include <QTransform>

#include <array>

namespace quantscope {
namespace {

/// Of the decoded picture: 268 million pixels.
constexpr int maxMegabytes = 1024;

QImage upright(const QImage& image, int orientation)
{
    constexpr std::array degrees{0, 0, 180, 180, 270, 90, 90, 270};
    const bool isMirrored =
        orientation == 2 || orientation == 4 || orientation == 5 || orientation == 7;
    return image.mirrored(isMirrored, false)
        .transformed(QTransform().rotate(degrees.at(orientation - 1)));
}

QImage decode(const Path& path)
{
    // Opening a pipe would wait for a writer.
    if (std::error_code ignored; std::filesystem::is_other(path, ignored))
        throw badInput("it is not a regular file");
    QFile file(path);
    if (!file.open(QIODevice::ReadOnly))
        throw badInput(file.errorString().toStdString());
    QByteArray bytes = file.readAll();
    const std::string_view content(bytes.constData(), bytes.size());
    if (isCutShortJpeg(content))
        throw badInput("it is cut short");
    const int orientation = orientationOfChunks(content);

    [[maybe_unused]] static const bool isLimitSet =
        (QImageReader::setAllocationLimit(maxMegabytes), true);
    QBuffer buffer(&bytes);
    QImageReader reader(&buffer); // By content, since many a .png is a JPEG.
    reader.setAutoTransform(true);
    if (const QSize size = reader.size();
        qint64{size.width()} * size.height() > qint64{maxMegabytes} << 18U)
        throw badInput("it has ", size.width(), " by ", size.height(),
                       " pixels, and 268 million are the limit");
    const QImage image = reader.read();
    if (image.isNull())
        throw badInput(lowerCase(reader.errorString().toStdString()));
    return upright(image.convertToFormat(QImage::Format_RGBA8888),
                   reader.transformation() == QImageIOHandler::TransformationNone ? orientation
                                                                                  : 1);
}

} // namespace

bool startsAsPicture(const Path& path)
{
    QFile file(path);
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored) && file.open(QIODevice::ReadOnly)
        && !QImageReader::imageFormat(&file).isEmpty();
}

Picture readPicture(const Path& path, std::int64_t channels)
{
    const QImage image = decode(path);
    Picture picture{image.width(), image.height(), channels, {}};
    picture.pixels.reserve(picture.width * picture.height * channels);
    for (int y = 0; y < image.height(); ++y) {
        const std::uint8_t* pixel = image.constScanLine(y);
        for (int x = 0; x < image.width(); ++x, pixel += 4) {
            if (channels == 3)
                picture.pixels.insert(picture.pixels.end(), pixel, pixel + 3);
            else // The luma of ITU-R 601.
                picture.pixels.push_back(
                    ((299 * pixel[0]) + (587 * pixel[1]) + (114 * pixel[2]) + 500) / 1000);
        }
    }
    return picture;
}

} // namespace quantscope
