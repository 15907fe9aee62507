#pragma once

#include "engine/diagnose/diagnosis.h"

#include <QScrollArea>

namespace quantscope {

/// Each finding in words, with its measured gain and a button for its fix. Changes to the whole
/// model come first.
class FindingsPane : public QScrollArea {
    Q_OBJECT
public:
    explicit FindingsPane(QWidget* parent = nullptr);

    /// `absence` stands in where there are none.
    void setFindings(const Diagnosis& diagnosis, const QString& absence);

signals:
    void remedyChosen(const quantscope::Recipe& recipe);
    void fixChosen(std::size_t layer, const quantscope::LayerSchemes& schemes);

private:
    QStringList
        m_shown; ///< All of the text, so that an update which changes none keeps the buttons.
};

} // namespace quantscope
