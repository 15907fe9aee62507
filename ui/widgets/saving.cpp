#include "ui/widgets/saving.h"

#include "engine/base/csv.h"
#include "engine/base/staged_output.h"
#include "ui/document/preferences.h"
#include "ui/widgets/path_field.h"
#include "viewers/kit/plot_frame.h"
#include "viewers/kit/plot_view.h"

#include <QAbstractItemView>
#include <QBuffer>
#include <QClipboard>
#include <QGuiApplication>

namespace quantscope {
namespace {

/// Of a tree, only the rows without children are written.
std::string toCsv(const QAbstractItemModel& table, const QModelIndex& parent = {})
{
    std::string text;
    for (int row = parent.isValid() ? 0 : -1; row < table.rowCount(parent); ++row) {
        if (const QModelIndex group = table.index(row, 0, parent);
            row >= 0 && table.hasChildren(group)) {
            text += toCsv(table, group);
            continue;
        }
        std::vector<std::string> cells;
        for (int column = 0; column < table.columnCount(); ++column) {
            const auto read = [&](int role) {
                return row < 0 ? table.headerData(column, Qt::Horizontal, role)
                               : table.index(row, column, parent).data(role);
            };
            cells.push_back(
                read(read(csvRole).isValid() ? csvRole : Qt::DisplayRole).toString().toStdString());
        }
        text += csvLine(cells);
    }
    return text;
}

PlotView* plotAround(QWidget* widget)
{
    while (widget != nullptr && qobject_cast<PlotView*>(widget) == nullptr)
        widget = widget->parentWidget();
    return qobject_cast<PlotView*>(widget);
}

bool isDrawn(const PlotView* plot)
{
    return plot != nullptr && plot->isVisible() && plot->plot().placeholder.isEmpty();
}

} // namespace

void writeForUser(const Document& document, const Path& path, const std::string& content)
{
    writeWholeFile(path, content, document.inputPaths());
}

void askAndWrite(QWidget* parent, Document& document, const QString& title, const QString& ending,
                 std::string content)
{
    const QString suffix = ending.section('.', -1);
    FileQuestion{FileQuestion::Kind::SaveFile, title,
                 PlotMenu::tr("%1 files (*.%2)").arg(suffix.toUpper(), suffix),
                 besideModel(document.modelPath(), ending.toStdString())}
        .ask(parent, [&document, content = std::move(content)](const Path& path) {
            document.attempt([&] { writeForUser(document, path, content); });
        });
}

void offerAsCsv(QAbstractItemView& table, const QString& text, Document& document)
{
    QAction* action = table.addAction(text, &table, [&table, &document] {
        askAndWrite(table.window(), document, PlotMenu::tr("Save Table"),
                    '.' + table.objectName() + ".csv", toCsv(*table.model()));
    });
    action->setObjectName("saveCsv");
    table.setContextMenuPolicy(Qt::ActionsContextMenu);
}

PlotMenu::PlotMenu(Document& document, QWidget* window)
    : QMenu(tr("&Plot"), window)
    , m_document(document)
{
    setObjectName("plotMenu");
    addAction(tr("&Copy as Picture"), tr("Ctrl+Shift+C"), this, [this] {
        if (const PlotView* chosen = plot())
            QGuiApplication::clipboard()->setImage(chosen->image());
    })->setObjectName("copyPlot");
    addAction(tr("&Fill the Page"), tr("Ctrl+M"), this, &PlotMenu::fillPage)
        ->setObjectName("fillPage");
    addSeparator();
    addFormat(tr("Save as &PNG…"), "png", [](const PlotView& chosen) {
        QBuffer buffer;
        chosen.image().save(&buffer, "PNG");
        return buffer.data().toStdString();
    });
    addFormat(tr("Save as P&DF…"), "pdf",
              [](const PlotView& chosen) { return chosen.pdf().toStdString(); });
    addFormat(tr("Save as C&SV…"), "csv",
              [](const PlotView& chosen) { return toCsv(chosen.plot()); });
}

void PlotMenu::addFormat(const QString& text, const QString& suffix,
                         const std::function<std::string(const PlotView&)>& encode)
{
    addAction(text, this, [this, suffix, encode] {
        if (const PlotView* chosen = plot())
            askAndWrite(parentWidget(), m_document, tr("Save Plot"), ".plot." + suffix,
                        encode(*chosen));
    })->setObjectName(suffix);
}

void PlotMenu::fillPage()
{
    QList<PlotFrame*> frames = parentWidget()->findChildren<PlotFrame*>();
    frames.removeIf([](const PlotFrame* frame) { return !frame->isVisible(); });
    const auto first = std::ranges::max_element(frames, {}, [this](const PlotFrame* frame) {
        return std::pair(frame->isFilling(), frame->isAncestorOf(parentWidget()->focusWidget()));
    });
    if (first != frames.end())
        (*first)->setFilling(!(*first)->isFilling());
}

PlotView* PlotMenu::plot() const
{
    if (PlotView* focused = plotAround(parentWidget()->focusWidget()); isDrawn(focused))
        return focused;
    const QList<PlotView*> all = parentWidget()->findChildren<PlotView*>();
    const auto first = std::ranges::find_if(all, isDrawn);
    return first == all.end() ? nullptr : *first;
}

void PlotMenu::popUpOver(QWidget* widget, const QPoint& where)
{
    if (isDrawn(plotAround(widget))) {
        widget->setFocus();
        popup(where);
    }
}

} // namespace quantscope
