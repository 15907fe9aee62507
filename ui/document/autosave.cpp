#include "ui/document/autosave.h"

#include "ui/document/preferences.h"
#include "ui/widgets/path_field.h"
#include "ui/widgets/question_box.h"

#include <QDateTime>
#include <QDir>
#include <QLocale>
#include <QStandardPaths>
#include <QUuid>

#include <utility>

namespace quantscope {
namespace {

constexpr int delayMs = 1000;

QDir folder()
{
    return {QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation)
            + "/quantscope/recovery"};
}

/// Of the model's and the project's paths.
QString keyOf(const QString& file)
{
    return "recovery/" + QFileInfo(file).baseName();
}

void forget(const QString& file)
{
    if (!file.isEmpty() && QFile::remove(file))
        preferences().remove(keyOf(file));
}

bool isOrphan(const QFileInfo& file)
{
    QLockFile lock(file.filePath() + ".lock");
    lock.setStaleLockTime(0); // Stale once its process is gone, and never by age.
    return lock.tryLock();
}

} // namespace

Autosave::Autosave(Document& document, QObject* parent)
    : QObject(parent)
    , m_document(document)
    , m_file(folder().filePath(QUuid::createUuid().toString(QUuid::Id128) + ".qscope"))
    , m_lock(m_file + ".lock")
{
    m_delay.setSingleShot(true);
    m_delay.setInterval(delayMs);
    connect(&m_delay, &QTimer::timeout, this, &Autosave::write);
    connect(&document.history(), &QUndoStack::indexChanged, this, &Autosave::follow);
    connect(&document.history(), &QUndoStack::cleanChanged, this, &Autosave::follow);
    connect(&document, &Document::runsChanged, this, [this] {
        if (m_document.isModified())
            follow();
    });
    // A copy that does not open is kept for another try.
    connect(&document, &Document::failed, this, [this] { m_recovering.clear(); });
}

void Autosave::follow()
{
    if (!m_delay.isActive())
        m_delay.start();
}

void Autosave::write()
{
    if (!m_document.isOpen() || !m_document.isModified()) {
        m_lane->start([file = m_file](const Job&, const JobLane::Deliver&) { forget(file); });
        return;
    }
    if (!folder().mkpath(".") || !(m_lock.isLocked() || m_lock.tryLock()))
        return;
    m_lane->start(
        [workspace = m_document.workspace(), file = m_file, project = m_document.projectPath(),
         older = m_recovering,
         choices = Choices{m_document.recipe(), m_document.cards(),
                           m_document.currentLayer().value_or(0), std::nullopt, m_document.runs(),
                           m_document.keepsExamples()}](const Job& job, const JobLane::Deliver&) {
            preferences().setValue(
                keyOf(file),
                QStringList{fromPath(workspace.model().path()),
                            project.empty() ? QString() : fromPath(absolute(project))});
            saveProject(workspace, choices, toPath(file), false, job);
            forget(older);
        });
}

void Autosave::discard()
{
    m_delay.stop();
    m_lane = std::make_unique<JobLane>();
    forget(m_file);
    if (m_document.isOpen())
        forget(m_recovering);
}

void Autosave::offer(QWidget* parent)
{
    const QFileInfoList files = folder().entryInfoList({"*.qscope"}, QDir::Files, QDir::Time);
    const auto orphan = std::ranges::find_if(files, isOrphan);
    if (orphan == files.end())
        return;
    const QString file = orphan->filePath();
    const QStringList paths = preferences().value(keyOf(file)).toStringList();
    askQuestion(
        parent,
        tr("QuantScope closed with unsaved work on %1, from %2. Recover it?")
            .arg(QFileInfo(paths.value(0, tr("a model"))).fileName(),
                 QLocale().toString(orphan->lastModified(), QLocale::ShortFormat)),
        {{"restore", tr("&Recover"), QMessageBox::AcceptRole,
          [this, file, paths] {
              m_recovering = file;
              m_document.openProject(toPath(file), toPath(paths.value(1)));
          }},
         {"discard", tr("&Discard"), QMessageBox::DestructiveRole, [file] { forget(file); }},
         {"later", tr("&Later"), QMessageBox::RejectRole, {}}});
}

} // namespace quantscope
