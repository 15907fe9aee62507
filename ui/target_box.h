#pragma once

#include "ui/document.h"

#include <QComboBox>

namespace quantscope {

/// Chooses what the recipe exports for.
class TargetBox : public QComboBox {
    Q_OBJECT
public:
    explicit TargetBox(Document& document, QWidget* parent = nullptr);
};

} // namespace quantscope
