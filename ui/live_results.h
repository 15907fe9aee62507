#pragma once

#include "ui/document.h"
#include "viewers/layer_plots.h"

namespace quantscope {

/// The last value that was computed, and whether an edit has outdated it since.
template <typename T>
struct Live {
    std::optional<T> value;
    bool isFresh = false;
    QString problem; ///< Why there is no value, where computing it failed.
};

/// Everything that is computed from a Document, kept up to date in the background.
class LiveResults : public QObject {
    Q_OBJECT
public:
    explicit LiveResults(const Document& document, QObject* parent = nullptr);

    /// The document's cards; then the recovered layer, once there is one; then the audited file.
    [[nodiscard]] std::vector<Card> shownCards() const;

    /// The current layer under each of those.
    [[nodiscard]] const std::vector<Live<CardResult>>& cards() const { return m_cards; }

    /// Of the layer's weights under the recipe; of its input, if it has no weights.
    [[nodiscard]] const Live<Sqnr>& layerSqnr(std::size_t layer) const
    {
        return m_layers.at(layer).sqnr;
    }

    /// After the recipe's steps of recovery. Unset where it has none, and until they are done.
    [[nodiscard]] const std::optional<Workspace>& recovered() const { return m_recovered; }

    /// The plan and the size, which come first, and then the comparison on the data.
    [[nodiscard]] const Live<Outcome>& outcome() const { return m_outcome; }
    [[nodiscard]] const Live<Comparison>& comparison() const { return m_comparison; }

    [[nodiscard]] std::array<JobLane*, 3> lanes()
    {
        return {&m_cardLane, &m_outcomeLane, &m_layerLane};
    }

    /// The further views take several times as long, so each is made only while a plot shows it.
    void setCardScope(const Scope& scope);

    /// Computes again whatever is not fresh, such as after a cancellation.
    void refresh();

signals:
    void cardsChanged();
    void layersChanged(std::size_t first, std::size_t last);
    void outcomeChanged();

private:
    struct LayerEntry {
        LayerSchemes schemes;
        Live<Sqnr> sqnr;
    };

    void reset();
    void outdateAll();
    void followRecipe();
    void updateCards();
    void updateLayers();
    void updateOutcome();

    const Document& m_document;
    std::vector<Live<CardResult>> m_cards;
    std::optional<std::size_t> m_cardsLayer; ///< Unset where no card's result can be kept.
    Scope m_cardScope = Detail::Plots;
    Destination m_destination;
    std::vector<LayerEntry> m_layers;
    std::optional<Workspace> m_recovered;
    Live<Outcome> m_outcome;
    Live<Comparison> m_comparison;
    JobLane m_cardLane;
    JobLane m_layerLane;
    JobLane m_outcomeLane;
};

} // namespace quantscope
