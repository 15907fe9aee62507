#pragma once

#include <QPalette>
#include <QString>

namespace quantscope {

/// Builds a page for a QTextBrowser out of plain text, which it escapes: no name from a model can
/// become markup.
class RichText {
public:
    explicit RichText(const QPalette& palette);

    void addHeading(const QString& text);
    void addParagraph(const QString& text);

    /// Rows that follow each other make one table.
    void addRow(const QString& label, const QString& value);

    [[nodiscard]] QString html() const;

private:
    void addBlock(const QString& style, const QString& text);

    QString m_quietColor;
    QString m_html;
    bool m_inTable = false;
};

} // namespace quantscope
