#include "ui/shell/welcome_page.h"

#include "ui/document/preferences.h"
#include "ui/widgets/action_button.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/path_field.h"
#include "viewers/kit/colors.h"
#include "viewers/kit/icons.h"
#include "viewers/kit/words.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QPainter>
#include <QTreeWidget>

namespace quantscope {
namespace {

constexpr int rowHeight = 28;
constexpr int mostRows = 6; // So many fit a screen of 768 lines.
constexpr int contentWidth = 780;

/// Draws an icon that is twice as wide as it is high, in the colours of the present theme.
class Sketch : public QWidget {
public:
    explicit Sketch(const QString& name)
        : m_icon(themedIcon(name))
    {
        setFixedSize(220, 110);
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override
    {
        QPainter painter(this);
        m_icon.paint(&painter, rect());
    }

private:
    QIcon m_icon;
};

/// Only a hint: the whole window takes what is dropped.
class DropZone : public QWidget {
protected:
    void paintEvent(QPaintEvent* /*event*/) override
    {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(QPen(inkColor(palette(), 0.4), 1.5, Qt::DashLine));
        painter.setBrush(inkColor(palette(), 0));
        painter.drawRoundedRect(QRectF(rect()).adjusted(1, 1, -1, -1), 10, 10);
    }
};

QLayout* makePurposes()
{
    auto* row = new QHBoxLayout;
    row->setSpacing(24);
    for (const auto& [sketch, title, text] :
         {std::tuple(
              "about_harm", WelcomePage::tr("Find what harms the answers"),
              WelcomePage::tr("Every quantizer has its share, which follows each edit at once.")),
          {"about_cards", WelcomePage::tr("Try schemes side by side"),
           WelcomePage::tr(
               "Drag a clip line or the size, and export a model that runs as promised.")},
          {"about_tensors", WelcomePage::tr("See the tensors themselves"),
           WelcomePage::tr("Float, quantized and their difference, down to single codes.")}}) {
        auto* column = new QVBoxLayout;
        column->setSpacing(2);
        column->addWidget(new Sketch(sketch), 0, Qt::AlignHCenter);
        for (QLabel* label : {strong(plainLabel(title), 1.1), wrapped(quiet(plainLabel(text)))}) {
            label->setAlignment(Qt::AlignHCenter | Qt::AlignTop);
            column->addWidget(label);
        }
        row->addLayout(column, 1);
    }
    return row;
}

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
    auto* zone = new DropZone;
    zone->setObjectName("dropZone");
    auto* inside = new QVBoxLayout(zone);
    inside->setContentsMargins(16, 16, 16, 16);
    inside->addWidget(strong(plainLabel(tr("Drop a model here, with its samples")), 1.2), 0,
                      Qt::AlignHCenter);
    inside->addWidget(
        quiet(plainLabel(tr("It can be an ONNX or GGUF file, its folder, a checkpoint, or a "
                            "file that is quantized already."))),
        0, Qt::AlignHCenter);
    inside->addSpacing(4);
    inside->addLayout(buttons);

    QLabel* logo = plainLabel();
    logo->setPixmap(themedIcon("quantscope").pixmap(QSize(48, 48), devicePixelRatio()));
    auto* name = new QHBoxLayout;
    name->addStretch();
    name->addWidget(logo);
    name->addWidget(strong(plainLabel("QuantScope"), 2.4));
    name->addStretch();

    zone->setMinimumWidth(contentWidth);
    auto* column = new QVBoxLayout;
    column->setSpacing(18);
    column->addStretch(2);
    column->addLayout(name);
    column->addLayout(makePurposes());
    column->addWidget(zone);
    column->addWidget(makeRecentList());
    column->addStretch(3);
    auto* layout = new QHBoxLayout(this);
    layout->addStretch(1);
    layout->addLayout(column);
    layout->addStretch(1);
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
    list->setFixedHeight(list->header()->sizeHint().height()
                         + (rowHeight * std::min(list->topLevelItemCount(), mostRows)) + 4);
    list->setHidden(paths.empty());
    for (const auto signal : {&QTreeWidget::clicked, &QTreeWidget::activated})
        connect(list, signal, this,
                [this, paths](const QModelIndex& index) { emit chosen(paths.at(index.row())); });
    return list;
}

} // namespace quantscope
