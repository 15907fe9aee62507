#pragma once

#include <QColor>

class QPalette;

namespace quantscope {

/// Stands where a card's slot is asked for and the float tensor is meant.
constexpr int floatSlot = -1;

/// Likewise for what the recipe does, whichever card it came from.
constexpr int recipeSlot = -2;

/// Likewise for the layer that is pinned beside the current one.
constexpr int pinnedSlot = -3;

[[nodiscard]] bool isDark(const QPalette& palette);

/// The colour that card number `slot` has everywhere: from Okabe and Ito's palette, which
/// colour-blind people can tell apart.
[[nodiscard]] QColor slotColor(int slot, const QPalette& palette);

/// "A" for slot 0, "R" for the recipe's, and "P" for the pinned layer.
[[nodiscard]] QString slotLetter(int slot);

/// `share` of the way from the palette's background for content to its text colour.
[[nodiscard]] QColor inkColor(const QPalette& palette, double share);

/// For good, fair and poor, in that order.
[[nodiscard]] QColor gradeColor(int grade, const QPalette& palette);

[[nodiscard]] QColor withAlpha(QColor color, int alpha);

} // namespace quantscope
