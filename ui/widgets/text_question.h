#pragma once

#include <QString>

#include <functional>

class QWidget;

namespace quantscope {

/// Opens a dialog for one line of text. If `take` throws an Error, the dialog shows it and stays
/// open.
void askForText(QWidget* parent, const QString& title, const QString& question,
                const QString& start, std::function<void(const QString&)> take);

} // namespace quantscope
