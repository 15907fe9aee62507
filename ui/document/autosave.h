#pragma once

#include "ui/document/document.h"

#include <QLockFile>
#include <QTimer>

namespace quantscope {

/// Keeps a copy of unsaved work where the next run finds it after a crash. The copy is a project
/// without calibration, locked for as long as the window that writes it lives.
class Autosave : public QObject {
    Q_OBJECT
public:
    explicit Autosave(Document& document, QObject* parent = nullptr);

    /// Asks about the latest copy whose window is gone, if there is one.
    void offer(QWidget* parent);

    /// For an orderly close.
    void discard();

    [[nodiscard]] bool isBusy() const { return m_delay.isActive() || m_lane->isBusy(); }

private:
    void follow();
    void write();

    Document& m_document;
    QString m_file;
    QLockFile m_lock;
    QString m_recovering; ///< Another window's copy, which goes once this one has written its own.
    QTimer m_delay;
    std::unique_ptr<JobLane> m_lane = std::make_unique<JobLane>();
};

} // namespace quantscope
