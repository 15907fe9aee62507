#pragma once

#include "engine/model/onnx_writer.h"
#include "engine/tensor/tensor_ops.h"
#include "tests/support/graphs.h"
#include "tests/support/helpers.h"
#include "ui/dialogs/export_dialog.h"
#include "ui/dialogs/tune_dialog.h"
#include "ui/pages/layer_table_model.h"
#include "ui/shell/main_window.h"
#include "ui/widgets/path_field.h"
#include "viewers/kit/plot_view.h"
#include "viewers/layer/compare_view.h"
#include "viewers/layer/plot_panel.h"

#include <QComboBox>
#include <QDoubleSpinBox>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QMimeData>
#include <QPushButton>
#include <QTabBar>
#include <QTextBrowser>
#include <QTreeView>

namespace quantscope::test {

using Column = LayerTableModel::Column;

inline Path sample(const char* name)
{
    return sourceFile("resources/sample") / name;
}

inline Path saveModel(const Path& path, const GraphFile& file)
{
    StagedOutput output(path);
    writeOnnx(file, output);
    output.commit();
    return path;
}

/// One Gemm whose three channels have the greatest magnitudes 127, 254 and 63.5.
inline Path saveTinyModel(const Path& path, const std::string& name = "dense",
                          const std::vector<float>& weights = {127, 0.25F, -254, 3.5F, 63.5F, 1})
{
    const Tensor weight = Tensor::from({3, 2}, weights);
    return saveModel(
        path,
        graphOf({1, 2}, {{"Gemm", {"x", name + ".w"}, {"y"}, {{"transB", std::int64_t{1}}}, name}},
                {{name + ".w", weight}}));
}

/// Gives the windows that follow empty folders for their settings and their unsaved work.
inline void becomeNewUser()
{
    static const Scratch homes;
    static int count = 0;
    const Path home = homes / std::to_string(++count);
    qputenv("XDG_CONFIG_HOME", (home / "config").c_str());
    qputenv("XDG_CACHE_HOME", (home / "cache").c_str());
    qputenv("XDG_DATA_HOME", (home / "data").c_str());
}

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
        if (!QTest::qWaitFor([this] { return !window.isBusy(); }, patienceMs))
            throw failure("The window stays busy.");
    }

    void trigger(const QString& action)
    {
        find<QAction>(action)->trigger();
        settle();
    }

    void press(const QString& button)
    {
        find<QAbstractButton>(button)->click();
        settle();
    }

    /// To whichever widget has the focus, or to the action whose shortcut it is.
    void key(const QKeySequence& keys)
    {
        QTest::keySequence(window.focusWidget() != nullptr ? window.focusWidget() : &window, keys);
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
        giveFile(path);
    }

    void giveFile(const Path& path)
    {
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
    [[nodiscard]] QString cell(int row, int column, const char* view = "layers") const
    {
        return find<QTreeView>(view)->model()->index(row, column).data().toString();
    }

    /// Column 0 is clicked on its tick box.
    void click(const QModelIndex& index, Qt::KeyboardModifiers modifiers = {})
    {
        table()->scrollTo(index);
        const QRect area = table()->visualRect(index);
        QTest::mouseClick(table()->viewport(), Qt::LeftButton, modifiers,
                          {area.left() + 9, area.center().y()});
        settle();
    }

    void click(int row, int column = LayerTableModel::Name, Qt::KeyboardModifiers modifiers = {})
    {
        click(table()->model()->index(row, column), modifiers);
    }

    /// Of a layer at the top of the table: the row of its quantizer with that label.
    [[nodiscard]] QModelIndex quantizer(int layer, const QString& label,
                                        int column = LayerTableModel::Name) const
    {
        const QAbstractItemModel* rows = table()->model();
        const QModelIndex parent = rows->index(layer, 0);
        for (int row = 0; row < rows->rowCount(parent); ++row) {
            if (rows->index(row, Column::Name, parent).data() == label)
                return rows->index(row, column, parent);
        }
        throw failure("The layer has no quantizer ", label.toStdString());
    }

    [[nodiscard]] QString text(const QString& label) const { return find<QLabel>(label)->text(); }
    [[nodiscard]] const PlotView& plot(Topic topic) const
    {
        return *find<CompareView>()->plots().at(static_cast<std::size_t>(topic));
    }

    /// Sends a mouse event to a point of the plot's data.
    static void mouse(const PlotView& plot, QEvent::Type type, double x, double y)
    {
        auto* canvas = plot.findChild<QWidget*>("canvas");
        const QPoint pixel = plot.pixelAt(x, y);
        QMouseEvent event(type, pixel, canvas->mapToGlobal(pixel),
                          type == QEvent::MouseMove ? Qt::NoButton : Qt::LeftButton,
                          type == QEvent::MouseButtonRelease ? Qt::NoButton : Qt::LeftButton, {});
        QApplication::sendEvent(canvas, &event);
    }

    void clickOn(const PlotView& plot, double x, double y)
    {
        QApplication::processEvents(); // The axes are laid out when they are drawn.
        mouse(plot, QEvent::MouseButtonPress, x, y);
        mouse(plot, QEvent::MouseButtonRelease, x, y);
        settle();
    }

    [[nodiscard]] Document& document() { return window.document(); }

    void view(Topic topic, const QString& name)
    {
        auto* box = find<CompareView>()
                        ->panels()
                        .at(static_cast<std::size_t>(topic))
                        ->findChild<QComboBox*>();
        if (box->findText(name) < 0)
            throw failure("There is no view ", name.toStdString());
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
    QString exportTo(const Path& path, const char* action = "export")
    {
        trigger(action);
        auto* dialog = find<ExportDialog>();
        find<QLineEdit>("exportPath")->setText(fromPath(path));
        QTest::mouseClick(find<QPushButton>("startExport"), Qt::LeftButton);
        if (!dialog->lane().isBusy())
            find<QPushButton>("replace")->click();
        if (!QTest::qWaitFor([dialog] { return !dialog->lane().isBusy(); }, patienceMs))
            throw failure("The export does not end.");
        find<QAbstractButton>("listNames")->click();
        const QString report =
            QStringList{text("exportVerdict"), text("exportReason"), text("exportWarnings"),
                        find<QTextBrowser>("exportReport")->toPlainText()}
                .join('\n');
        dialog->close();
        return report;
    }

    /// Searches for the goal in that row of the dialog, which stays open.
    TuneDialog* tune(int kind, double value)
    {
        trigger("tune");
        find<QComboBox>("goal")->setCurrentIndex(kind);
        find<QDoubleSpinBox>("goalValue")->setValue(value);
        press("search");
        return awaitSearch();
    }

    /// The dialog of Auto or Tune, once its search has ended.
    TuneDialog* awaitSearch() const // NOLINT(modernize-use-nodiscard)
    {
        auto* dialog = find<TuneDialog>();
        if (!QTest::qWaitFor([dialog] { return !dialog->lane().isBusy(); }, patienceMs))
            throw failure("The search does not end.");
        return dialog;
    }

    /// The text of every message box that is open. It closes them.
    QStringList takeMessages() const // NOLINT(modernize-use-nodiscard)
    {
        QStringList messages;
        QApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        for (QMessageBox* box : window.findChildren<QMessageBox*>()) {
            messages << box->text();
            delete box;
        }
        return messages;
    }

    MainWindow window;
    int patienceMs = 120'000;
};

} // namespace quantscope::test
