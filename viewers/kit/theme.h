#pragma once

class QPalette;

namespace quantscope {

enum class Theme { System, Light, Dark };

[[nodiscard]] QPalette paletteFor(bool dark);

/// Gives the application its style, colours and font. Needs a QApplication.
void applyTheme(Theme theme);

} // namespace quantscope
