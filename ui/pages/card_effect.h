#pragma once

#include "ui/document/previews.h"
#include "ui/widgets/eliding_label.h"

namespace quantscope {

/// What some recipes would do to the model's answers and to its size, against the present recipe.
/// It shows that for the first, and works only while it is on show.
class CardEffect : public ElidingLabel {
    Q_OBJECT
public:
    explicit CardEffect(const Previews& previews);

    void setRecipes(const std::vector<Recipe>& recipes);

    /// Such as "≈ 31.2 dB (−0.4) · −1.2 MB". It is empty until that is known.
    [[nodiscard]] QString textOf(std::size_t recipe) const;

    /// Why the first could not be exported; mostly empty.
    [[nodiscard]] QString problem() const;

    [[nodiscard]] JobLane& lane() { return m_effects.lane(); }
    void refresh() { m_effects.refresh(); }

signals:
    void changed();

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void follow();

    const Previews& m_previews;
    QTimer m_patience; ///< An outdated figure is greyed only if the new one is slow to come.
    Derived<PreviewKey, SharedPreview> m_effects;
};

} // namespace quantscope
