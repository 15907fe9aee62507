#pragma once

#include "ui/document/live_results.h"

#include <QDialog>

class QCheckBox;
class QLabel;
class QTextBrowser;

namespace quantscope {

class PathField;
class VerdictBanner;

/// Shows what the recipe will make of the model, writes it, and shows how the written file ran.
class ExportDialog : public QDialog {
    Q_OBJECT
public:
    /// With `run`, it exports that run's recipe in place of the document's.
    ExportDialog(const Document& document, const LiveResults& results, const Path& start,
                 const std::optional<RecipeRun>& run, QWidget* parent = nullptr);

    [[nodiscard]] const JobLane& lane() const { return m_lane; }

    /// Closing stops an export that is under way, and it leaves no file.
    void done(int result) override;

signals:
    void exported(const quantscope::Path& path);

private:
    void confirmAndExport();
    void startExport();
    void showForecast();
    void showOutcome(const Outcome& outcome, const QString& heading);
    void showDetails(const Outcome& outcome, const QString& heading);
    void showProblem(const QString& heading, const QString& message);
    void updateControls();

    const Document& m_document;
    const LiveResults& m_results;
    Recipe m_recipe;
    std::function<void()> m_showDetails; ///< Fills `m_report` again.
    PathField* m_path;
    QCheckBox* m_verify;
    VerdictBanner* m_banner;
    QLabel* m_warnings;
    QCheckBox* m_listsNames;

    QTextBrowser* m_report;
    QPushButton* m_export;
    QPushButton* m_close;
    bool m_started = false;
    Path m_written;
    JobLane m_lane;
};

} // namespace quantscope
