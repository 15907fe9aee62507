#include "ui/pages/card_effect.h"

#include "ui/widgets/labels.h"
#include "viewers/kit/words.h"

#include <cmath>

namespace quantscope {

CardEffect::CardEffect(const Previews& previews)
    : ElidingLabel("effect")
    , m_previews(previews)
    , m_effects(computePreview, [this](std::size_t, std::size_t) { follow(); }, "Predicting")
{
    markPredicted(*strong(this));
    m_effects.setWatched(false);
    m_patience.setSingleShot(true);
    m_patience.setInterval(Previews::patienceMs);
    connect(&m_patience, &QTimer::timeout, this, [this] { setEnabled(false); });
    connect(&previews, &Previews::changed, this, &CardEffect::follow);
}

void CardEffect::setRecipes(const std::vector<Recipe>& recipes)
{
    std::vector<PreviewKey> keys(recipes.size());
    std::ranges::transform(recipes, keys.begin(),
                           [this](const Recipe& recipe) { return m_previews.keyFor(recipe); });
    m_effects.want(std::move(keys));
}

QString CardEffect::problem() const
{
    return m_effects.only().isFresh ? m_effects.only().problem : QString();
}

QString CardEffect::textOf(std::size_t recipe) const
{
    const Preview* now = m_previews.current().isFresh ? m_previews.latest() : nullptr;
    if (recipe >= m_effects.all().size() || !m_effects.all()[recipe].isFresh || now == nullptr)
        return {};
    const SharedPreview then = m_effects.all()[recipe].value.value_or(nullptr);
    if (!then)
        return {};
    QStringList parts;
    if (then->prediction && !then->isOnlyFloat16()) {
        const Noise& noise = then->prediction->whole;
        parts << predictedText(noise, then->prediction->task);
        const double gain =
            now->prediction ? noise.sqnr().rank() - now->prediction->whole.sqnr().rank() : 0;
        if (std::isfinite(gain) && std::abs(gain) >= 0.05 && std::abs(gain) < endlessFigure / 2
            && !isGradedByKl(then->prediction->task))
            parts.back() +=
                QString(" (%1%2)").arg(gain > 0 ? "+" : "−").arg(std::abs(gain), 0, 'f', 1);
    }
    const auto [less, more] = std::minmax(then->bytes, now->bytes);
    parts << (less == more ? tr("same size")
                           : (then->bytes == more ? "+" : "−") + bytesText(more - less));
    return parts.join(" · ");
}

void CardEffect::follow()
{
    // The present recipe's preview comes first, and has the cores to itself.
    const bool isDue = m_previews.current().isFresh && !m_previews.isTrial();
    m_effects.setWatched(isVisible() && isDue);
    const bool isKnown = m_effects.all().empty() || (m_effects.only().isFresh && isDue);
    if (isKnown) {
        m_patience.stop();
        setEnabled(true);
        const QString effect = textOf(0);
        setText(effect.isEmpty() ? effect : tr("model: %1").arg(effect));
        setToolTip(
            asToolTip(tr("What applying this card is predicted to do to the whole model: the "
                         "SQNR of its outputs or its KL divergence, and its size.\n%1")
                          .arg(text())));
    } else if (isEnabled() && !m_patience.isActive()) {
        m_patience.start();
    }
    emit changed();
}

void CardEffect::showEvent(QShowEvent* event)
{
    ElidingLabel::showEvent(event);
    follow();
}

void CardEffect::hideEvent(QHideEvent* event)
{
    ElidingLabel::hideEvent(event);
    m_effects.setWatched(false);
}

} // namespace quantscope
