#include "ui/shell/welcome_page.h"

#include "ui/document/preferences.h"
#include "ui/widgets/action_button.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/path_field.h"
#include "viewers/kit/icons.h"
#include "viewers/kit/words.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QTreeWidget>

namespace quantscope {
namespace {

constexpr int rowHeight = 28;

} // namespace

WelcomePage::WelcomePage(QAction* open, QAction* openSample, QWidget* parent)
    : QWidget(parent)
{
    auto* buttons = new QHBoxLayout;
    buttons->addStretch();
    for (QPushButton* button : {buttonFor(open, tr("Open a Model or Project…")),
                                buttonFor(openSample, tr("Try the Sample"))}) {
        button->setMinimumSize(button->sizeHint() + QSize(24, 8));
        buttons->addWidget(button);
    }
    buttons->addStretch();
    QLabel* logo = plainLabel();
    logo->setPixmap(themedIcon("quantscope").pixmap(QSize(88, 88), devicePixelRatio()));

    auto* layout = new QVBoxLayout(this);
    layout->setSpacing(12);
    layout->addStretch(3);
    layout->addWidget(logo, 0, Qt::AlignHCenter);
    layout->addWidget(strong(plainLabel("QuantScope"), 2.4), 0, Qt::AlignHCenter);
    layout->addWidget(
        quiet(plainLabel(tr("Open or drop an ONNX model, its folder or a checkpoint, to compare "
                            "quantization schemes layer by layer."))),
        0, Qt::AlignHCenter);
    layout->addSpacing(8);
    layout->addLayout(buttons);
    layout->addSpacing(16);
    layout->addWidget(makeRecentList(), 0, Qt::AlignHCenter);
    layout->addStretch(4);
}

QWidget* WelcomePage::makeRecentList()
{
    const std::vector<Path> paths = recentFiles();
    auto* list = new QTreeWidget(this);
    list->setObjectName("recent");
    list->setAccessibleName(tr("Recent files"));
    list->setHeaderLabels({tr("Recent"), tr("Folder")});
    list->setRootIsDecorated(false);
    list->setTextElideMode(Qt::ElideMiddle);
    list->setColumnWidth(0, 220);
    list->viewport()->setCursor(Qt::PointingHandCursor);
    for (const Path& path : paths) {
        auto* item = new QTreeWidgetItem(
            list, {toQString(path.filename().string()), toQString(path.parent_path().string())});
        item->setSizeHint(0, {0, rowHeight});
        item->setToolTip(1, asToolTip(fromPath(path)));
    }
    list->setFixedSize(
        560, list->header()->sizeHint().height() + (rowHeight * list->topLevelItemCount()) + 4);
    list->setHidden(paths.empty());
    for (const auto signal : {&QTreeWidget::clicked, &QTreeWidget::activated})
        connect(list, signal, this,
                [this, paths](const QModelIndex& index) { emit chosen(paths.at(index.row())); });
    return list;
}

} // namespace quantscope
