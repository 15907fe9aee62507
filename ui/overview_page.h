#pragma once

#include "ui/document.h"
#include "viewers/overview_view.h"

#include <QTimer>

namespace quantscope {

/// The whole model under the recipe and the cards. It measures layers only while it is on show,
/// and only those that an edit has outdated.
class OverviewPage : public OverviewView {
    Q_OBJECT
public:
    explicit OverviewPage(Document& document, QWidget* parent = nullptr);

    [[nodiscard]] JobLane& lane() { return m_lane; }
    [[nodiscard]] bool isBusy() const { return m_lane.isBusy() || m_redraw.isActive(); }
    void refresh();

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void startOver();
    void redrawSoon();

    Document& m_document;
    ModelGlance m_model;
    std::vector<std::optional<LayerSchemes>> m_measuredWith; ///< For each layer; unset if outdated.
    std::vector<LayerSchemes> m_cards;
    Destination m_destination;
    QTimer m_redraw;
    JobLane m_lane;
};

} // namespace quantscope
