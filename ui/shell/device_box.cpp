#include "ui/shell/device_box.h"

#include "engine/backends/devices.h"
#include "viewers/kit/words.h"

#include <QAbstractItemView>
#include <QStandardItemModel>

namespace quantscope {

DeviceBox::DeviceBox(Document& document, QWidget* parent)
    : QComboBox(parent)
{
    setObjectName("device");
    setAccessibleName(tr("Device"));
    setToolTip(tr("Where weights are quantized and measured. Every device gives the same codes."));
    auto* items = new QStandardItemModel(this);
    const auto add = [&](const std::string& name, const QString& text, bool enabled) {
        auto* item = new QStandardItem(text);
        item->setData(toQString(name), Qt::UserRole);
        item->setEnabled(enabled);
        items->appendRow(item);
    };
    add("auto", tr("Auto: %1").arg(toQString(backendFor("auto")->description())), true);
    for (const DeviceInfo& device : listDevices())
        add(device.name,
            toQString(device.isAvailable()
                          ? device.description
                          : concat(device.description, ": ", device.unavailableBecause)),
            device.isAvailable());
    setModel(items);
    setSizeAdjustPolicy(AdjustToMinimumContentsLengthWithIcon);
    setMinimumContentsLength(15);
    setMinimumWidth(12 * fontMetrics().averageCharWidth());
    view()->setMinimumWidth(view()->sizeHintForColumn(0) + 24);
    connect(&document, &Document::deviceFellBack, this, [this](const QString& notice) {
        setItemText(0, tr("Auto: %1").arg(toQString(backendFor("cpu")->description())));
        setToolTip(asToolTip(notice));
    });
    connect(this, &QComboBox::activated, this, [this, &document] {
        document.setDevice(currentData().toString().toStdString());
        setCurrentIndex(findData(toQString(document.device())));
    });
}

} // namespace quantscope
