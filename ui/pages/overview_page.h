#pragma once

#include "ui/document/live_results.h"
#include "viewers/model/overview_view.h"

#include <QTimer>

namespace quantscope {

/// The whole model under the recipe and the cards. It measures layers only while it is on show,
/// and only those that an edit has outdated.
class OverviewPage : public OverviewView {
    Q_OBJECT
public:
    OverviewPage(Document& document, const LiveResults& results, QWidget* parent = nullptr);

    [[nodiscard]] JobLane& lane() { return m_glances.lane(); }
    [[nodiscard]] bool isBusy() const { return m_glances.lane().isBusy() || m_redraw.isActive(); }

    /// The model as far as it has been measured, which is what the plots show.
    [[nodiscard]] ModelGlance model() const;

    void refresh() { m_glances.refresh(); }

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    struct Key {
        LayerKey applied;
        SharedWorkspace plain; ///< The cards are tried without recovery.
        std::vector<LayerSchemes> cards;

        bool operator==(const Key&) const = default;
    };

    [[nodiscard]] static LayerGlance survey(const Key& key, const Job& job);
    void follow();

    Document& m_document;
    const LiveResults& m_results;
    QTimer m_redraw;
    Derived<Key, LayerGlance> m_glances;
};

} // namespace quantscope
