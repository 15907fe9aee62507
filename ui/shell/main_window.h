#pragma once

#include "ui/document/autosave.h"
#include "ui/document/live_results.h"

#include <QMainWindow>

class QStackedWidget;

namespace quantscope {

class FileMenu;
class PlotMenu;
class WorkPage;

class MainWindow : public QMainWindow {
    Q_OBJECT
public:
    explicit MainWindow(QWidget* parent = nullptr);
    ~MainWindow() override;

    [[nodiscard]] Document& document() { return m_document; }
    [[nodiscard]] const LiveResults& results() const { return m_results; }
    [[nodiscard]] Autosave& autosave() { return m_autosave; }

    /// Whether anything is being loaded or computed.
    [[nodiscard]] bool isBusy();

    /// A model, or a project.
    void open(const Path& model, const DataSettings& settings = {});
    void openSample();

    /// For the whole process, before anything is opened. If it is refused, a message says why.
    void usePreferredRuntime();

    /// For the model that is being opened.
    void startAutoOnceOpen();

    /// As the last window had it when it closed. False if none has.
    bool restoreLayout();

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
    void closeEvent(QCloseEvent* event) override;

private:
    void addEditMenu();
    void addViewMenu();
    void addHelpMenu();
    void addTopBar();
    [[nodiscard]] QAction* action(const char* name) const;
    [[nodiscard]] std::vector<JobLane*> lanes();
    void showDocument();

    Document m_document;
    LiveResults m_results;
    Autosave m_autosave;
    FileMenu* m_files;
    PlotMenu* m_plots;
    WorkPage* m_work;
    QStackedWidget* m_pages;
    QWidget* m_outcome = nullptr;
    QList<QAction*> m_needModel;
    bool m_showsCodes =
        false; ///< Whether a quantized file is on show, and not the work on a model.
    bool m_autoWhenOpen = false;
    bool m_mayClose = false; ///< The user has answered the question about unsaved work.
};

} // namespace quantscope
