#pragma once

#include "ui/live_results.h"

#include <QMainWindow>

class QLabel;
class QStackedWidget;

namespace quantscope {

class ComparePage;
class LayerTable;

class MainWindow : public QMainWindow {
    Q_OBJECT
public:
    explicit MainWindow(QWidget* parent = nullptr);
    ~MainWindow() override;

    [[nodiscard]] Document& document() { return m_document; }

    /// Whether anything is being loaded or computed.
    [[nodiscard]] bool isBusy();

    void open(const Path& model, const DataSettings& settings = {});
    void openSample();

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void closeEvent(QCloseEvent* event) override;

private:
    void addFileMenu();
    void addViewMenu();
    void addTopBar();
    [[nodiscard]] QWidget* makeWelcomePage();
    [[nodiscard]] QWidget* makeWorkPage();
    [[nodiscard]] QAction* action(const char* name) const;
    [[nodiscard]] std::vector<JobLane*> lanes();

    void chooseData();
    void showExportDialog();
    void showWorkspace();
    void showError(const QString& message);

    Document m_document;
    LiveResults m_results;
    LayerTable* m_table;
    ComparePage* m_compare;
    QStackedWidget* m_pages;
    QLabel* m_summary;
    QList<QAction*> m_needModel;
    DataSettings m_lastData; ///< As last asked for, so that a mistake need not be typed again.
    bool m_dataIsFromDialog = false; ///< If it is refused, the dialog comes back.
    Path m_exportPath;
};

} // namespace quantscope
