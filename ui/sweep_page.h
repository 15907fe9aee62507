#pragma once

#include "engine/workspace/overview.h"
#include "ui/document.h"

#include <QWidget>

class QTreeWidget;

namespace quantscope {

class PlotFrame;
class PlotView;

/// SQNR against bits for every sensible scheme on the current layer's weight, as a plot and a
/// table. It measures only while it is on show.
class SweepPage : public QWidget {
    Q_OBJECT
public:
    explicit SweepPage(Document& document, QWidget* parent = nullptr);

    [[nodiscard]] JobLane& lane() { return m_lane; }
    void refresh();
    void resetZoom();

signals:
    void cardMade();

protected:
    void showEvent(QShowEvent* event) override;

private:
    void outdate();
    void draw(const QString& absence);
    void fillTable();
    void makeCard(std::size_t point);

    Document& m_document;
    PlotFrame* m_frame;
    PlotView* m_plot;
    QTreeWidget* m_table;
    std::vector<SweepPoint> m_points;
    Destination m_destination;
    bool m_isFresh = false;
    JobLane m_lane;
};

} // namespace quantscope
