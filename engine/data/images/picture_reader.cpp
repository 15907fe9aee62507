// The one file of the engine that uses Qt.
#include "engine/base/error.h"
#include "engine/data/images/picture.h"
#include "engine/data/images/picture_metadata.h"

#include <QBuffer>
#include <QFile>
#include <QImageReader>
#include <QLoggingCategory>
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

bool hasDeepChannels(const QImage& image)
{
    const QPixelFormat format = image.pixelFormat();
    return image.format() == QImage::Format_Grayscale16
        || (format.colorModel() == QPixelFormat::RGB && format.redSize() > 8);
}

/// Appends the levels of an image whose pixels are red, green, blue and alpha, each a `Level`.
template <typename Level>
void appendLevels(const QImage& image, bool overWhite, Raster& picture)
{
    const std::int64_t white = picture.white;
    for (int y = 0; y < image.height(); ++y) {
        const auto* pixel = reinterpret_cast<const Level*>(image.constScanLine(y));
        for (int x = 0; x < image.width(); ++x, pixel += 4) {
            std::array<std::int64_t, 3> colour{pixel[0], pixel[1], pixel[2]};
            if (overWhite && pixel[3] != white) {
                for (std::int64_t& level : colour)
                    level = white - ((((white - level) * pixel[3]) + (white / 2)) / white);
            }
            if (picture.channels == 1) // This is the luma of ITU-R 601.
                colour[0] =
                    ((299 * colour[0]) + (587 * colour[1]) + (114 * colour[2]) + 500) / 1000;
            for (std::int64_t channel = 0; channel < picture.channels; ++channel)
                picture.levels.push_back(static_cast<std::uint16_t>(colour[channel]));
        }
    }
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
    if (whiteOfNetpbm(content) > Raster::white8)
        throw badInput("16-bit pictures are read only as PNG or TIFF");
    const int orientation = orientationOfChunks(content);

    [[maybe_unused]] static const bool isSetUp = [] {
        QImageReader::setAllocationLimit(maxMegabytes);
        // libpng remarks on the colour profiles of many sound files, each time that they are read.
        QLoggingCategory::setFilterRules("qt.gui.imageio=false");
        return true;
    }();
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
    return upright(image.convertToFormat(hasDeepChannels(image) ? QImage::Format_RGBA64
                                                                : QImage::Format_RGBA8888),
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

Raster readPicture(const Path& path, std::int64_t channels, bool overWhite)
{
    const QImage image = decode(path);
    Raster picture{.size = {image.width(), image.height()},
                   .channels = channels,
                   .white = hasDeepChannels(image) ? Raster::white16 : Raster::white8};
    picture.levels.reserve(picture.size.width * picture.size.height * channels);
    if (picture.white == Raster::white16)
        appendLevels<std::uint16_t>(image, overWhite, picture);
    else
        appendLevels<std::uint8_t>(image, overWhite, picture);
    return picture;
}

} // namespace quantscope
