#pragma once

#include "ui/document/document.h"

#include <QComboBox>

namespace quantscope {

/// Chooses where the quantization kernels run. A device that cannot be used is listed, disabled,
/// with the reason.
class DeviceBox : public QComboBox {
    Q_OBJECT
public:
    explicit DeviceBox(Document& document, QWidget* parent = nullptr);
};

} // namespace quantscope
