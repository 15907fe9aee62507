#pragma once

#include "tests/support/helpers.h"
#include "ui/export_dialog.h"
#include "ui/layer_table_model.h"
#include "ui/main_window.h"
#include "ui/path_field.h"
#include "viewers/compare_view.h"
#include "viewers/plot_panel.h"
#include "viewers/plot_view.h"

#include <QComboBox>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QMimeData>
#include <QPushButton>
#include <QTextBrowser>
#include <QTreeView>

namespace quantscope::test {

/// Works the real window through its controls, as a user would.
class WindowDriver {
public:
    WindowDriver() { window.show(); }

    /// A descendant, by a path of object names such as "card0/weights/format".
    template <typename T>
    [[nodiscard]] T* find(const QString& path = {}) const
    {
        QApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        const QObject* parent = &window;
        QStringList names = path.split('/');
        const QString last = names.takeLast();
        for (const QString& name : names)
            parent = parent != nullptr ? parent->findChild<QObject*>(name) : nullptr;
        T* found =
            parent != nullptr ? parent->findChild<T*>(last.isEmpty() ? QString() : last) : nullptr;
        if (found == nullptr)
            throw failure("The window has no ", T::staticMetaObject.className(), " at ",
                          path.toStdString());
        return found;
    }

    void settle()
    {
        if (!QTest::qWaitFor([this] { return !window.isBusy(); }, 120'000))
            throw failure("The window stays busy.");
    }

    void trigger(const QString& action)
    {
        find<QAction>(action)->trigger();
        settle();
    }

    void choose(const QString& path, const QString& text)
    {
        auto* box = find<QComboBox>(path);
        box->setCurrentIndex(box->findText(text));
        emit box->activated(box->currentIndex());
        settle();
    }

    /// Triggers an action that asks for a file, and answers it.
    void answer(const QString& action, const Path& path)
    {
        find<QAction>(action)->trigger();
        auto* dialog = find<QFileDialog>();
        dialog->findChild<QLineEdit*>("fileNameEdit")->setText(fromPath(path));
        static_cast<QDialog*>(dialog)->accept();
        settle();
    }

    void drop(const std::vector<Path>& paths)
    {
        QList<QUrl> urls;
        for (const Path& path : paths)
            urls << QUrl::fromLocalFile(fromPath(path));
        QMimeData mime;
        mime.setUrls(urls);
        QDragEnterEvent enter({5, 5}, Qt::CopyAction, &mime, Qt::LeftButton, {});
        QApplication::sendEvent(&window, &enter);
        QDropEvent release({5, 5}, Qt::CopyAction, &mime, Qt::LeftButton, {});
        QApplication::sendEvent(&window, &release);
        settle();
    }

    [[nodiscard]] QTreeView* table() const { return find<QTreeView>("layers"); }
    [[nodiscard]] QString cell(int row, int column) const
    {
        return table()->model()->index(row, column).data().toString();
    }

    /// Column 0 is clicked on its tick box.
    void click(int row, int column = LayerTableModel::Name, Qt::KeyboardModifiers modifiers = {})
    {
        const QRect area = table()->visualRect(table()->model()->index(row, column));
        QTest::mouseClick(table()->viewport(), Qt::LeftButton, modifiers,
                          {area.left() + 9, area.center().y()});
        settle();
    }

    [[nodiscard]] QString text(const QString& label) const { return find<QLabel>(label)->text(); }
    [[nodiscard]] const PlotView& plot(Topic topic) const
    {
        return *find<CompareView>()->plots().at(static_cast<std::size_t>(topic));
    }

    void view(Topic topic, const QString& name)
    {
        auto* box = find<CompareView>()
                        ->panels()
                        .at(static_cast<std::size_t>(topic))
                        ->findChild<QComboBox*>();
        box->setCurrentIndex(box->findText(name));
        settle();
    }

    /// The tooltip of a choice that is greyed; empty if it is not.
    [[nodiscard]] QString objection(const QString& path, const QString& text) const
    {
        auto* box = find<QComboBox>(path);
        box->showPopup();
        box->hidePopup();
        const int row = box->findText(text);
        return box->itemData(row, Qt::ForegroundRole).isValid()
            ? box->itemData(row, Qt::ToolTipRole).toString()
            : QString();
    }

    /// Answers the question that is open.
    void type(const QString& text)
    {
        auto* line = find<QLineEdit>("answer");
        line->setText(text);
        QTest::keyClick(line, Qt::Key_Return);
        settle();
    }

    /// Returns the dialog's report, and closes it.
    QString exportTo(const Path& path)
    {
        trigger("export");
        auto* dialog = find<ExportDialog>();
        find<QLineEdit>("exportPath")->setText(fromPath(path));
        QTest::mouseClick(find<QPushButton>("startExport"), Qt::LeftButton);
        if (!dialog->lane().isBusy())
            find<QPushButton>("replace")->click();
        if (!QTest::qWaitFor([dialog] { return !dialog->lane().isBusy(); }, 120'000))
            throw failure("The export does not end.");
        const QString report = find<QTextBrowser>("exportReport")->toPlainText();
        dialog->close();
        return report;
    }

    /// The text of every message box that is open. It closes them.
    QStringList takeMessages() const // NOLINT(modernize-use-nodiscard)
    {
        QStringList messages;
        for (QMessageBox* box : window.findChildren<QMessageBox*>()) {
            messages << box->text();
            delete box;
        }
        return messages;
    }

    MainWindow window;
};

} // namespace quantscope::test
