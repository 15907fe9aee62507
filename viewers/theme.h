#pragma once

namespace quantscope {

enum class Theme { System, Light, Dark };

/// Gives the application its style, colours and font. Needs a QApplication.
void applyTheme(Theme theme);

} // namespace quantscope
