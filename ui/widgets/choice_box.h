#pragma once

#include "viewers/kit/words.h"

#include <QComboBox>
#include <QStandardItemModel>

namespace quantscope {

/// A box whose choices can be greyed, each with the reason as its tooltip.
class ChoiceBox : public QComboBox {
    Q_OBJECT
public:
    using QComboBox::QComboBox;

    /// An empty reason takes the objection back.
    void setObjection(int row, const QString& reason, bool staysSelectable)
    {
        setItemData(row, reason.isEmpty() ? QVariant() : asToolTip(reason), Qt::ToolTipRole);
        setItemData(row,
                    reason.isEmpty() ? QVariant()
                                     : palette().brush(QPalette::Disabled, QPalette::Text),
                    Qt::ForegroundRole);
        if (auto* items = qobject_cast<QStandardItemModel*>(model()))
            items->item(row)->setEnabled(reason.isEmpty() || staysSelectable);
    }

    void showPopup() override
    {
        emit opening();
        QComboBox::showPopup();
    }

signals:
    void opening();
};

} // namespace quantscope
