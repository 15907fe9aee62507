// The one file of the engine that uses Qt.
#include "engine/base/error.h"
#include "engine/data/images/picture.h"

#include <QFile>
#include <QImageReader>

namespace quantscope {

Picture readPicture(const Path& path, std::int64_t channels)
{
    QFile file(path);
    if (!file.open(QIODevice::ReadOnly))
        throw badInput(file.errorString().toStdString());
    QImageReader reader(&file); // By content, since many a .png is a JPEG.
    reader.setAutoTransform(true);
    const QImage image = reader.read().convertToFormat(QImage::Format_RGBA8888);
    if (image.isNull())
        throw badInput(lowerCase(reader.errorString().toStdString()));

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
