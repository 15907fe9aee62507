#pragma once

#include "engine/base/input_file.h"

#include <QWidget>

class QLineEdit;

namespace quantscope {

[[nodiscard]] Path toPath(const QString& text);
[[nodiscard]] QString fromPath(const Path& path);

/// Shows a file dialog without blocking, and calls `onChosen` unless the user cancels.
struct FileQuestion {
    enum class Kind { OpenFile, OpenFolder, SaveFile };

    Kind kind = Kind::OpenFile;
    QString title;
    QString filter;
    Path start;
    bool confirmsReplacing = true;

    void ask(QWidget* parent, const std::function<void(const Path&)>& onChosen) const;
};

/// A path to type, with a button for each way to browse for it.
class PathField : public QWidget {
    Q_OBJECT
public:
    PathField(const char* objectName, const QString& placeholder, QWidget* parent = nullptr);

    /// The dialog starts at the field's path, if it has one.
    void addButton(const QString& text, const FileQuestion& question);

    [[nodiscard]] Path path() const;
    void setPath(const Path& path);

signals:
    void changed();

private:
    QLineEdit* m_edit;
};

} // namespace quantscope
