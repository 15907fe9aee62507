#pragma once

#include "ui/document/live_results.h"

#include <QToolButton>

namespace quantscope {

/// Counts the warnings about the data and the export, and shows them in full when it is pressed. It
/// is hidden while there are none.
class WarningsButton : public QToolButton {
    Q_OBJECT
public:
    WarningsButton(const Document& document, const LiveResults& results, QWidget* parent = nullptr);

private:
    void follow();

    const Document& m_document;
    const LiveResults& m_results;
    QStringList m_warnings;
};

} // namespace quantscope
