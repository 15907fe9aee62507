#pragma once

#include "ui/document/live_results.h"

#include <QMenu>

namespace quantscope {

/// Everything that opens or writes a file, with the questions that go before it.
class FileMenu : public QMenu {
    Q_OBJECT
public:
    FileMenu(Document& document, LiveResults& results, QWidget* window);

    /// A model or a project. These two ask about unsaved work first.
    void open(const Path& path, const DataSettings& settings = {});
    void openSample();

    void setData(const DataSettings& settings);
    void chooseData();
    void exportRun(const RecipeRun& run) { showExportDialog(run); }

    /// Calls `proceed` once there is no unsaved work, or the user has given it up.
    void whenSaved(const std::function<void()>& proceed);

    void showError(const QString& message);

    [[nodiscard]] std::array<JobLane*, 2> lanes() { return {&m_saveLane, &m_reportLane}; }

signals:
    void written(const QString& sentence);

private:
    QAction* add(const char* name, const QString& text, const QKeySequence& shortcut,
                 const std::function<void()>& step);
    void addOpening();
    void addExamplesSwitch();
    void addRecipes();
    void addExports();
    void save(bool asksForPath, const std::function<void()>& then = {});
    void saveTo(const Path& path, const std::function<void()>& then);
    void showExportDialog(const std::optional<RecipeRun>& run = {});
    void offerToLocate(const Path& project, const Path& model,
                       const std::optional<Path>& recoveredFor);
    void exportReport(const Path& path);

    Document& m_document;
    LiveResults& m_results;
    DataSettings m_lastData; ///< As last asked for, so that a mistake need not be typed again.
    bool m_dataIsFromDialog = false; ///< If it is refused, the dialog comes back.
    Path m_exportPath;
    JobLane m_saveLane;
    JobLane m_reportLane;
};

} // namespace quantscope
