#pragma once

#include "ui/document/live_results.h"
#include "viewers/graph/graph_scene.h"

#include <QTimer>
#include <QWidget>

class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;
class QMenu;

namespace quantscope {

class GraphView;

/// The model's graph, coloured by harm, time or bytes. It shares the document's selection, and is
/// laid out only while it is on show.
class GraphPage : public QWidget {
    Q_OBJECT
public:
    GraphPage(Document& document, LiveResults& results, QWidget* parent = nullptr);

    [[nodiscard]] std::array<JobLane*, 2> lanes() { return {&m_outline.lane(), &m_layout.lane()}; }
    [[nodiscard]] bool isBusy() const { return m_redraw.isActive(); }
    void resetZoom();

signals:
    void layerOpened();
    void dataRequested();

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    using SharedOutline = std::shared_ptr<const Outline>;

    struct LayoutKey {
        SharedOutline outline;
        Folding folding;

        bool operator==(const LayoutKey&) const = default;
    };

    void arrange();
    void addActions();
    void fillMenu(QMenu& menu);
    void addFloatTypeAction(QMenu& menu);
    void followOutline();
    void followSelection();
    void setFolding(const Folding& folding);
    void redrawSoon();
    void draw();
    void mark(GraphScene& scene);
    void pick(std::size_t item, bool adds);
    void activate(std::size_t item);
    void findNext(bool startsOver);
    [[nodiscard]] Colouring colouring() const;
    [[nodiscard]] ItemFigures figures() const;
    [[nodiscard]] QString status() const;
    [[nodiscard]] QString describe(std::size_t item, const GraphScene& scene) const;

    Document& m_document;
    LiveResults& m_results;
    QLineEdit* m_search;
    QComboBox* m_colouring;
    QCheckBox* m_showsShapes;
    QLabel* m_status;
    QLabel* m_description;
    GraphView* m_view;

    SharedOutline m_shown;
    Folding m_folding;
    std::optional<GraphFormats> m_formats; ///< Unset where the plan has changed since.
    std::optional<std::size_t> m_wanted;   ///< An item to scroll to once it has been laid out.
    std::size_t m_match = 0;
    bool m_isColouringChosen = false;
    bool m_isPicking = false;
    QTimer m_redraw;
    Derived<SharedWorkspace, SharedOutline> m_outline;
    Derived<LayoutKey, std::shared_ptr<const LaidOutGraph>> m_layout;
};

} // namespace quantscope
