#pragma once

// Saving what is on screen: plots and tables.

#include "ui/document/document.h"

#include <QMenu>

class QAbstractItemView;

namespace quantscope {

class PlotView;

/// A table model gives this role where a spreadsheet needs other than what is shown, such as a
/// number without its unit.
constexpr int csvRole = Qt::UserRole + 100;

/// Gives the table a context menu of its actions, the last of which saves its rows as they are
/// sorted and filtered.
void offerAsCsv(QAbstractItemView& table, const QString& text, Document& document);

/// Writes the whole file or none of it, and never over a file that the document has read.
void writeForUser(const Document& document, const Path& path, const std::string& content);

/// Asks for a file, which is named after the model and has `ending`. `content` is taken first,
/// since what is on screen may move on while the dialog is open.
void askAndWrite(QWidget* parent, Document& document, const QString& title, const QString& ending,
                 std::string content);

/// Saves, copies or enlarges the plot of `window` that has the focus, or else the first on show.
class PlotMenu : public QMenu {
    Q_OBJECT
public:
    PlotMenu(Document& document, QWidget* window);

    /// Opens as a context menu, if `widget` is part of a plot.
    void popUpOver(QWidget* widget, const QPoint& where);

private:
    void fillPage();
    [[nodiscard]] PlotView* plot() const;
    void addFormat(const QString& text, const QString& suffix,
                   const std::function<std::string(const PlotView&)>& encode);

    Document& m_document;
};

} // namespace quantscope
