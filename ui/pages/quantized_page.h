#pragma once

#include "ui/document/document.h"

#include <QWidget>

class QLabel;
class QPushButton;
class QTreeWidget;

namespace quantscope {

class PlotView;

/// The window while a quantized file is open alone: its layers, with their codes and scales.
class QuantizedPage : public QWidget {
    Q_OBJECT
public:
    explicit QuantizedPage(Document& document, QWidget* parent = nullptr);

signals:
    /// The user wants to go on with the layers that are still in float.
    void workRequested();

private:
    void fill();
    void showLayer();

    Document& m_document;
    QLabel* m_summary;
    QPushButton* m_work;
    QTreeWidget* m_table;
    std::array<PlotView*, 2> m_plots;
};

} // namespace quantscope
