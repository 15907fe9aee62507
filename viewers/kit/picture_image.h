#pragma once

#include "engine/data/images/picture.h"

#include <QImage>

namespace quantscope {

[[nodiscard]] inline QImage toImage(const Picture& picture)
{
    return QImage(picture.pixels.data(), static_cast<int>(picture.width),
                  static_cast<int>(picture.height), picture.width * picture.channels,
                  picture.channels == 1 ? QImage::Format_Grayscale8 : QImage::Format_RGB888)
        .copy();
}

} // namespace quantscope
