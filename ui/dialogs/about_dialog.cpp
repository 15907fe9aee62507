#include "ui/dialogs/about_dialog.h"

#include "engine/workspace/about.h"
#include "ui/widgets/labels.h"
#include "viewers/kit/icons.h"
#include "viewers/kit/versions.h"

#include <QApplication>
#include <QBoxLayout>
#include <QClipboard>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFontDatabase>
#include <QPushButton>

namespace quantscope {

void showAbout(QWidget* parent)
{
    auto* dialog = new QDialog(parent);
    dialog->setObjectName("aboutDialog");
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(QObject::tr("About QuantScope"));

    auto* icon = new QLabel;
    icon->setPixmap(themedIcon("quantscope").pixmap({48, 48}, parent->devicePixelRatio()));
    QLabel* summary = wrapped(plainLabel(QObject::tr(
        "A quantization inspector for ONNX and GGUF models. It is free software under the GNU "
        "General Public License, version 3 or later, and comes with no warranty.")));

    QLabel* report = plainLabel(QString::fromStdString(versionReport({plotLibrary()})), "versions");
    report->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    report->setTextInteractionFlags(Qt::TextSelectableByMouse);

    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    QPushButton* copy = buttons->addButton(QObject::tr("C&opy"), QDialogButtonBox::ActionRole);
    copy->setObjectName("copyVersions");
    buttons->button(QDialogButtonBox::Close)->setDefault(true);
    QObject::connect(copy, &QPushButton::clicked, report,
                     [report] { QApplication::clipboard()->setText(report->text()); });
    QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);

    auto* heading = new QHBoxLayout;
    heading->addWidget(icon);
    heading->addWidget(summary, 1);
    auto* column = new QVBoxLayout(dialog);
    column->setSpacing(14);
    column->setSizeConstraint(QLayout::SetFixedSize);
    column->addLayout(heading);
    column->addWidget(report);
    column->addWidget(buttons);
    dialog->open();
}

} // namespace quantscope
