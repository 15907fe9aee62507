#pragma once

#include "ui/document/document.h"

#include <QComboBox>

namespace quantscope {

/// Chooses the recipe's target, with the CPUs that it must suit.
class TargetBox : public QComboBox {
    Q_OBJECT
public:
    explicit TargetBox(Document& document, QWidget* parent = nullptr);
};

} // namespace quantscope
