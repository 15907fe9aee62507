#include "viewers/kit/theme.h"

#include "viewers/kit/colors.h"

#include <QApplication>
#include <QDir>
#include <QFontDatabase>
#include <QPainter>
#include <QProxyStyle>
#include <QStyleOption>

namespace quantscope {
namespace {

/// Fusion, with flat controls and hairline frames to match the plots.
class FlatStyle : public QProxyStyle {
public:
    FlatStyle()
        : QProxyStyle("Fusion")
    {
    }

    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override
    {
        if (element == PE_PanelButtonCommand
            || (element == PE_PanelButtonTool
                && option->state.testAnyFlags(State_Raised | State_Sunken | State_On)))
            drawButton(*option, *painter);
        else if (element == PE_Frame)
            drawBox(*painter, option->rect, Qt::transparent, inkColor(option->palette, 0.14), 0);
        else if (element == PE_IndicatorCheckBox || element == PE_IndicatorItemViewItemCheck)
            drawCheckBox(*option, *painter);
        else if (element != PE_FrameStatusBarItem && element != PE_FrameFocusRect
                 && element != PE_FrameTabBarBase && element != PE_FrameTabWidget)
            QProxyStyle::drawPrimitive(element, option, painter, widget);
    }

    void drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override
    {
        if (element == CE_HeaderSection || element == CE_HeaderEmptyArea) {
            painter->fillRect(option->rect, inkColor(option->palette, 0));
            painter->fillRect(QRect(option->rect.bottomLeft(), option->rect.bottomRight()),
                              inkColor(option->palette, 0.14));
        } else if (element == CE_TabBarTabShape) {
            if (option->state.testAnyFlags(State_Selected | State_MouseOver)) {
                const bool isStrong = option->state.testFlag(State_Selected);
                const int thickness = option->state.testFlag(State_HasFocus) ? 4 : 2;
                painter->fillRect(
                    option->rect.adjusted(8, option->rect.height() - thickness, -8, 0),
                    isStrong ? option->palette.color(QPalette::Link)
                             : inkColor(option->palette, 0.25));
            }
        } else if (element != CE_ToolBar && element != CE_Splitter) {
            QProxyStyle::drawControl(element, option, painter, widget);
        }
    }

    int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                  QStyleHintReturn* result) const override
    {
        if (hint == SH_ComboBox_Popup || hint == SH_DialogButtonBox_ButtonsHaveIcons)
            return 0;
        return QProxyStyle::styleHint(hint, option, widget, result);
    }

private:
    static void drawBox(QPainter& painter, const QRect& rect, const QColor& fill,
                        const QColor& edge, double radius)
    {
        painter.save();
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(edge);
        painter.setBrush(fill);
        painter.drawRoundedRect(QRectF(rect).adjusted(0.5, 0.5, -0.5, -0.5), radius, radius);
        painter.restore();
    }

    static QColor edgeOf(const QStyleOption& option, double ink)
    {
        if (option.state.testFlags(State_HasFocus | State_KeyboardFocusChange))
            return option.palette.color(QPalette::Link);
        return inkColor(option.palette, option.state.testFlag(State_Enabled) ? ink : 0.13);
    }

    static void drawButton(const QStyleOption& option, QPainter& painter)
    {
        QColor fill = option.palette.color(QPalette::Button);
        if (option.state.testAnyFlags(State_Sunken | State_On))
            fill = inkColor(option.palette, 0.19);
        else if (option.state.testFlags(State_MouseOver | State_Enabled))
            fill = isDark(option.palette) ? fill.lighter(120) : fill.darker(105);
        drawBox(painter, option.rect, fill, edgeOf(option, 0.22), 4);
    }

    static void drawCheckBox(const QStyleOption& option, QPainter& painter)
    {
        drawBox(painter, option.rect, inkColor(option.palette, 0), edgeOf(option, 0.45), 3);
        if (option.state.testFlag(State_NoChange))
            painter.fillRect(option.rect.adjusted(4, 4, -4, -4), inkColor(option.palette, 0.6));
        if (!option.state.testFlag(State_On))
            return;
        const auto at = [&](double x, double y) {
            return option.rect.topLeft()
                + QPointF(x * option.rect.width(), y * option.rect.height());
        };
        painter.save();
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(QPen(option.palette.color(QPalette::Text), 1.6, Qt::SolidLine, Qt::RoundCap,
                            Qt::RoundJoin));
        painter.drawPolyline(QPolygonF({at(0.26, 0.52), at(0.44, 0.7), at(0.75, 0.32)}));
        painter.restore();
    }
};

} // namespace

QPalette paletteFor(bool dark)
{
    const QColor window(dark ? 0x1b1d21 : 0xf1f2f4);
    const QColor base(dark ? 0x25282d : 0xffffff);
    const QColor text(dark ? 0xe4e6ea : 0x1c2026);
    QPalette palette(QColor(dark ? 0x32363d : 0xfbfbfc), window);
    palette.setColor(QPalette::Base, base);
    for (const auto role :
         {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText})
        palette.setColor(role, text);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText})
        palette.setColor(QPalette::Disabled, role, inkColor(palette, 0.42));
    palette.setColor(QPalette::AlternateBase, inkColor(palette, 0.025));
    palette.setColor(QPalette::PlaceholderText, inkColor(palette, 0.64));
    palette.setColor(QPalette::ToolTipBase, base);
    palette.setColor(QPalette::Highlight, QColor(dark ? 0x3d6a99 : 0x33608f));
    palette.setColor(QPalette::HighlightedText, Qt::white);
    palette.setColor(QPalette::Link, QColor(dark ? 0x7db8f0 : 0x1b5fa8));
    palette.setColor(QPalette::Disabled, QPalette::Light, Qt::transparent);
    return palette;
}

void applyTheme(Theme theme)
{
    static const bool systemIsDark = [] {
        const bool dark = isDark(QApplication::palette());
        QApplication::setStyle(new FlatStyle);
        // The wheel brings these, for a system that has no fonts.
        for (const QDir fonts(QApplication::applicationDirPath() + "/../share/quantscope/fonts");
             const QFileInfo& file : fonts.entryInfoList(QDir::Files))
            QFontDatabase::addApplicationFont(file.filePath());
        // Qt falls back on DejaVu Sans where no desktop names a font; it is too wide for the cards.
        if (QFontInfo(QApplication::font()).family() == "DejaVu Sans"
            && QFontDatabase::hasFamily("Inter")) {
            QFont font("Inter");
            font.setPointSizeF(QApplication::font().pointSizeF());
            QApplication::setFont(font);
        }
        return dark;
    }();
    QApplication::setPalette(
        paletteFor(theme == Theme::System ? systemIsDark : theme == Theme::Dark));
}

} // namespace quantscope
