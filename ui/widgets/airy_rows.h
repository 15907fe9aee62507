#pragma once

#include <QStyledItemDelegate>

namespace quantscope {

/// Gives a table's rows some air. A style sheet could too, but would keep the colours of the theme
/// that it was set in.
class AiryRows : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& option,
                                 const QModelIndex& index) const override
    {
        return {QStyledItemDelegate::sizeHint(option, index).width() + 10,
                option.fontMetrics.height() + 8};
    }
};

} // namespace quantscope
