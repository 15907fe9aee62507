// The one file of the engine that uses Qt.
#include "engine/base/error.h"
#include "engine/data/images/picture.h"
#include "engine/data/images/picture_metadata.h"

#include <QBuffer>
#include <QFile>
#include <QImageReader>
#include <QLoggingCategory>
#include <QTransform>
#include <QtEndian>

#include <array>
#include <span>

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

void requireWithinLimit(qint64 width, qint64 height)
{
    if (height > 0 && width > (qint64{maxMegabytes} << 18U) / height)
        throw badInput("it has ", width, " by ", height, " pixels, and 268 million are the limit");
}

/// `kind` is the digit of its magic number. Each level is stretched to 16 bits, as Pillow does.
QImage decodeDeepNetpbm(const NetpbmHeader& header, char kind)
{
    const auto& [width, height, white, levels] = header;
    if (kind < '5')
        throw badInput("16-bit PGM and PPM files are read only if they are binary");
    if (width < 1 || height < 1 || white > Raster::white16)
        throw badInput("its header is damaged");
    requireWithinLimit(width, height);
    const int channels = kind == '5' ? 1 : 3;
    if (std::ssize(levels) < width * height * channels * 2)
        throw badInput("it is cut short");
    QImage image(static_cast<int>(width), static_cast<int>(height), QImage::Format_RGBA64);
    if (image.isNull())
        throw std::bad_alloc();
    const auto pixels = std::span(reinterpret_cast<QRgba64*>(image.bits()), width * height);
    for (std::size_t i = 0; i < pixels.size(); ++i) {
        const auto levelOf = [&header, first = i * channels, channels](int channel) {
            const std::int64_t level =
                qFromBigEndian<quint16>(&header.levels[2 * (first + (channel % channels))]);
            return static_cast<quint16>(
                ((std::min(level, header.white) * Raster::white16) + (header.white / 2))
                / header.white);
        };
        pixels[i] = qRgba64(levelOf(0), levelOf(1), levelOf(2), Raster::white16);
    }
    return image;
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
    if (const NetpbmHeader header = netpbmHeaderOf(content); header.white > Raster::white8)
        return decodeDeepNetpbm(header, content[1]);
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
    requireWithinLimit(reader.size().width(), reader.size().height());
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
