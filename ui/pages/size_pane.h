#pragma once

#include "engine/allocate/size_curve.h"
#include "ui/document/live_results.h"

#include <QWidget>

class QLabel;

namespace quantscope {

class SizeSlider;

/// The size slider. While it moves, the previews show its recipe, and letting go applies that.
class SizePane : public QWidget {
    Q_OBJECT
public:
    SizePane(Document& document, LiveResults& results, QWidget* parent = nullptr);

    [[nodiscard]] JobLane& lane() { return m_curve.lane(); }
    void refresh();

private:
    using SharedCurve = std::shared_ptr<const SizeCurve>;

    void follow();
    void showCurve();
    void showPresent();
    void tryOut();
    void apply(int point);
    [[nodiscard]] SharedCurve curve() const;
    [[nodiscard]] Recipe recipeAt(int point) const;

    Document& m_document;
    LiveResults& m_results;
    QLabel* m_figures;
    SizeSlider* m_slider;
    int m_tried = -1; ///< The point whose recipe is the trial.
    Derived<RecipeKey, SharedCurve> m_curve;
};

} // namespace quantscope
