#include "ui/widgets/text_question.h"

#include "engine/base/error.h"
#include "ui/widgets/labels.h"

#include <QBoxLayout>
#include <QDialog>
#include <QDialogButtonBox>
#include <QLineEdit>

namespace quantscope {

void askForText(QWidget* parent, const QString& title, const QString& question,
                const QString& start, std::function<void(const QString&)> take)
{
    auto* dialog = new QDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(title);
    dialog->setMinimumWidth(420);
    auto* answer = new QLineEdit(start);
    answer->setObjectName("answer");
    answer->setAccessibleName(question);
    answer->selectAll();
    QLabel* problem = wrapped(plainLabel({}, "problem"));
    problem->hide();
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    auto* layout = new QVBoxLayout(dialog);
    layout->addWidget(wrapped(plainLabel(question)));
    layout->addWidget(answer);
    layout->addWidget(problem);
    layout->addWidget(buttons);
    QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    QObject::connect(buttons, &QDialogButtonBox::accepted, dialog, [=, take = std::move(take)] {
        try {
            take(answer->text());
            dialog->accept();
        } catch (const Error& error) {
            problem->setText(QString::fromUtf8(error.what()));
            problem->show();
            dialog->adjustSize();
        }
    });
    dialog->open();
}

} // namespace quantscope
