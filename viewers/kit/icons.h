#pragma once

#include <QIcon>

namespace quantscope {

/// One of resources/icons, sharp at any size, with its strokes in the colour of the theme's text.
[[nodiscard]] QIcon themedIcon(const QString& name);

} // namespace quantscope
