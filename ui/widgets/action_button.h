#pragma once

#include <QAction>
#include <QPushButton>
#include <QToolButton>

namespace quantscope {

/// A push button that triggers `action`, and follows its state.
[[nodiscard]] inline QPushButton* buttonFor(QAction* action, const QString& text)
{
    auto* button = new QPushButton(text);
    button->setCheckable(action->isCheckable());
    const auto follow = [button, action] {
        button->setEnabled(action->isEnabled());
        button->setChecked(action->isChecked());
        button->setToolTip(action->toolTip());
    };
    follow();
    QObject::connect(action, &QAction::changed, button, follow);
    QObject::connect(button, &QPushButton::clicked, action, [action, follow] {
        action->trigger();
        follow();
    });
    return button;
}

/// A flat one, for a row that should take little room.
[[nodiscard]] inline QToolButton* toolFor(QAction* action, const QString& text)
{
    action->setIconText(text);
    auto* button = new QToolButton;
    button->setDefaultAction(action);
    button->setAutoRaise(true);
    button->setToolButtonStyle(action->icon().isNull() ? Qt::ToolButtonTextOnly
                                                       : Qt::ToolButtonTextBesideIcon);
    return button;
}

} // namespace quantscope
