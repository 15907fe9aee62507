#pragma once

#include "engine/workspace/overview.h"
#include "ui/document/derived.h"
#include "ui/document/document.h"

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

    [[nodiscard]] JobLane& lane() { return m_sweep.lane(); }
    void refresh() { m_sweep.refresh(); }
    void resetZoom();

signals:
    void cardMade();

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    struct Key {
        SharedWorkspace workspace;
        std::size_t layer = 0;
        std::vector<Card> cards;
        Destination destination;

        bool operator==(const Key&) const = default;
    };

    [[nodiscard]] static std::vector<SweepPoint> sweep(const Key& key, const Job& job);
    void follow();
    void showResult();
    void draw(const QString& absence);
    void fillTable();
    void makeCard(std::size_t point);

    Document& m_document;
    PlotFrame* m_frame;
    PlotView* m_plot;
    QTreeWidget* m_table;
    std::vector<SweepPoint> m_points; ///< Those on show.
    Derived<Key, std::vector<SweepPoint>> m_sweep;
};

} // namespace quantscope
