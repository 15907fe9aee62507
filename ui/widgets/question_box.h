#pragma once

#include <QMessageBox>
#include <QPushButton>

#include <functional>

namespace quantscope {

struct Answer {
    const char* name;
    QString text;
    QMessageBox::ButtonRole role;
    std::function<void()> step; ///< May be empty.
};

/// Shows plain text without blocking. The first answer is the default.
inline void askQuestion(QWidget* parent, const QString& text, const std::vector<Answer>& answers,
                        QMessageBox::Icon icon = QMessageBox::Question)
{
    auto* box = new QMessageBox(icon, "QuantScope", {}, QMessageBox::NoButton, parent);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setTextFormat(Qt::PlainText);
    box->setText(text);
    for (const Answer& answer : answers) {
        QPushButton* button = box->addButton(answer.text, answer.role);
        button->setObjectName(answer.name);
        if (&answer == &answers.front())
            box->setDefaultButton(button);
        if (answer.step)
            QObject::connect(box, &QDialog::finished, parent, [box, button, step = answer.step] {
                if (box->clickedButton() == button)
                    step();
            });
    }
    box->open();
}

} // namespace quantscope
