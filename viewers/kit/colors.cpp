#include "viewers/kit/colors.h"

#include <QPalette>

#include <array>
#include <cmath>

namespace quantscope {

bool isDark(const QPalette& palette)
{
    return palette.color(QPalette::Active, QPalette::Base).lightness() < 128;
}

QColor slotColor(int slot, const QPalette& palette)
{
    if (slot == floatSlot)
        return inkColor(palette, 0.5);
    if (slot == recipeSlot)
        return isDark(palette) ? 0xb794f6 : 0x7b4fc9;
    if (slot == pinnedSlot)
        return isDark(palette) ? 0xf0e442 : 0x6f6a00;
    constexpr std::array<QRgb, 6> onLight{0xd55e00, 0x0072b2, 0x009e73,
                                          0xcc79a7, 0x332288, 0x56b4e9};
    constexpr std::array<QRgb, 6> onDark{0xe69f00, 0x56b4e9, 0x009e73,
                                         0xcc79a7, 0xe8e4ff, 0xd55e00};
    return (isDark(palette) ? onDark : onLight).at(static_cast<std::size_t>(slot) % onLight.size());
}

QString slotLetter(int slot)
{
    if (slot == recipeSlot)
        return "R";
    if (slot == pinnedSlot)
        return "P";
    return slot < 26 ? QString(QChar('A' + slot)) : QString::number(slot + 1);
}

QColor inkColor(const QPalette& palette, double share)
{
    const QColor from = palette.color(QPalette::Active, QPalette::Base);
    const QColor to = palette.color(QPalette::Active, QPalette::Text);
    const auto mix = [share](int a, int b) {
        return static_cast<int>(std::lround(std::lerp(a, b, share)));
    };
    return {mix(from.red(), to.red()), mix(from.green(), to.green()), mix(from.blue(), to.blue())};
}

QColor gradeColor(int grade, const QPalette& palette)
{
    constexpr std::array<QRgb, 3> onLight{0x00795a, 0xa96400, 0xc0283a};
    constexpr std::array<QRgb, 3> onDark{0x3fcf9f, 0xf0b13a, 0xff7b85};
    return (isDark(palette) ? onDark : onLight).at(static_cast<std::size_t>(grade));
}

QColor withAlpha(QColor color, int alpha)
{
    color.setAlpha(alpha);
    return color;
}

} // namespace quantscope
