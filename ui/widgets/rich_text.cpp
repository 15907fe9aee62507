#include "ui/widgets/rich_text.h"

#include <utility>

namespace quantscope {

RichText::RichText(const QPalette& palette)
    : m_quietColor(palette.color(QPalette::PlaceholderText).name())
{
}

void RichText::addHeading(const QString& text)
{
    addBlock("font-weight:600", text);
}

void RichText::addParagraph(const QString& text)
{
    addBlock({}, text);
}

void RichText::addBlock(const QString& style, const QString& text)
{
    m_html = html()
        + QString("<p style='margin-top:%1px; margin-bottom:3px; %2'>")
              .arg(m_html.isEmpty() ? 0 : 7)
              .arg(style)
        + text.toHtmlEscaped() + "</p>";
    m_inTable = false;
}

void RichText::addRow(const QString& label, const QString& value)
{
    if (!std::exchange(m_inTable, true))
        m_html += "<table cellspacing='0' cellpadding='1'>";
    m_html += "<tr><td style='white-space:pre; padding-right:10px; color:" + m_quietColor + "'>"
        + label.toHtmlEscaped() + "</td><td>" + value.toHtmlEscaped() + "</td></tr>";
}

QString RichText::html() const
{
    return m_inTable ? m_html + "</table>" : m_html;
}

} // namespace quantscope
