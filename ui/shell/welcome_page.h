#pragma once

#include "engine/base/input_file.h"

#include <QWidget>

namespace quantscope {

/// What the window shows until a model is open: what it is for, the ways to open one, and the
/// recent files.
class WelcomePage : public QWidget {
    Q_OBJECT
public:
    WelcomePage(QAction* open, QAction* openSample, QWidget* parent = nullptr);

signals:
    void chosen(const quantscope::Path& path);

private:
    [[nodiscard]] QWidget* makeRecentList();
};

} // namespace quantscope
