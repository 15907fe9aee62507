#pragma once

#include <QLabel>

namespace quantscope {

/// A label that never takes its text for markup.
[[nodiscard]] inline QLabel* plainLabel(const QString& text = {}, const char* objectName = "")
{
    auto* label = new QLabel(text);
    label->setTextFormat(Qt::PlainText);
    label->setObjectName(objectName);
    return label;
}

[[nodiscard]] inline QLabel* quiet(QLabel* label)
{
    label->setForegroundRole(QPalette::PlaceholderText);
    return label;
}

[[nodiscard]] inline QLabel* strong(QLabel* label, double scale = 1)
{
    QFont font = label->font();
    font.setWeight(QFont::DemiBold);
    font.setPointSizeF(font.pointSizeF() * scale);
    label->setFont(font);
    return label;
}

/// A predicted figure is in italics, and a measured one is not.
inline void markPredicted(QLabel& label, bool isPredicted = true)
{
    QFont font = label.font();
    font.setItalic(isPredicted);
    label.setFont(font);
}

[[nodiscard]] inline QLabel* wrapped(QLabel* label)
{
    label->setWordWrap(true);
    return label;
}

/// Its text, however long, does not widen the window.
[[nodiscard]] inline QLabel* yielding(QLabel* label)
{
    QSizePolicy policy = label->sizePolicy();
    policy.setHorizontalPolicy(QSizePolicy::Ignored);
    label->setSizePolicy(policy);
    return label;
}

} // namespace quantscope
