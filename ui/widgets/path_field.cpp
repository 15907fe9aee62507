#include "ui/widgets/path_field.h"

#include <QBoxLayout>
#include <QFileDialog>
#include <QLineEdit>
#include <QPushButton>

namespace quantscope {

Path toPath(const QString& text)
{
    return QFile::encodeName(text).toStdString();
}

QString fromPath(const Path& path)
{
    return QFile::decodeName(path.c_str());
}

void FileQuestion::ask(QWidget* parent, const std::function<void(const Path&)>& onChosen) const
{
    auto* dialog = new QFileDialog(parent, title, fromPath(start), filter);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    if (kind == Kind::SaveFile) {
        dialog->setAcceptMode(QFileDialog::AcceptSave);
        dialog->setOption(QFileDialog::DontConfirmOverwrite, !confirmsReplacing);
        dialog->setDefaultSuffix(fromPath(start.extension()));
    } else {
        dialog->setFileMode(kind == Kind::OpenFolder ? QFileDialog::Directory
                                                     : QFileDialog::ExistingFile);
    }
    QObject::connect(dialog, &QFileDialog::fileSelected, parent,
                     [onChosen](const QString& file) { onChosen(toPath(file)); });
    dialog->open();
}

PathField::PathField(const char* objectName, const QString& placeholder, QWidget* parent)
    : QWidget(parent)
    , m_edit(new QLineEdit)
{
    m_edit->setObjectName(objectName);
    m_edit->setPlaceholderText(placeholder);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->addWidget(m_edit, 1);
    setFocusPolicy(Qt::ClickFocus); // A label's shortcut passes over a widget that takes no focus.
    setFocusProxy(m_edit);
    connect(m_edit, &QLineEdit::textChanged, this, &PathField::changed);
}

void PathField::addButton(const QString& text, const FileQuestion& question)
{
    auto* button = new QPushButton(text);
    button->setAutoDefault(false);
    layout()->addWidget(button);
    connect(button, &QPushButton::clicked, this, [this, question] {
        FileQuestion here = question;
        here.confirmsReplacing = false; // Whoever writes to the field's path asks.
        here.start = path().empty() ? question.start : path();
        here.ask(this, [this](const Path& chosen) { setPath(chosen); });
    });
}

Path PathField::path() const
{
    const QString text = m_edit->text();
    return toPath(text.startsWith("~/") ? QDir::homePath() + text.mid(1) : text);
}

void PathField::setPath(const Path& path)
{
    std::error_code ignored;
    m_edit->setText(fromPath(path == "random" ? path : std::filesystem::absolute(path, ignored)));
}

} // namespace quantscope
