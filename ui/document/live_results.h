#pragma once

#include "engine/workspace/overview.h"
#include "ui/document/previews.h"
#include "viewers/layer/layer_plots.h"

namespace quantscope {

/// The key of a result about the whole model under a recipe.
struct RecipeKey {
    SharedWorkspace workspace;
    Recipe recipe;

    bool operator==(const RecipeKey&) const = default;
};

/// The key of a result about one layer under a pair of schemes.
struct LayerKey {
    SharedWorkspace workspace;
    std::size_t layer = 0;
    LayerSchemes schemes;
    Destination destination;

    bool operator==(const LayerKey&) const = default;
};

/// What is computed from a Document for several parts of the window, or for those that are always
/// on show. It records each recipe that it has measured as a run.
class LiveResults : public QObject {
    Q_OBJECT
public:
    explicit LiveResults(Document& document, QObject* parent = nullptr);

    [[nodiscard]] Previews& previews() { return m_previews; }
    [[nodiscard]] const Previews& previews() const { return m_previews; }

    /// The document's cards; then the recovered layer, the pinned one and the audited file, where
    /// there are such.
    [[nodiscard]] std::vector<Card> shownCards() const;

    /// The current layer under each of those.
    [[nodiscard]] const std::vector<Live<CardResult>>& cards() const { return m_cards.all(); }

    [[nodiscard]] const Live<LayerFigures>& layer(std::size_t place) const;

    /// After the recipe's steps of recovery. Null where it has none, and until they are done.
    [[nodiscard]] SharedWorkspace recovered() const;

    /// The layer as the recipe has it, after recovery once that is done.
    [[nodiscard]] LayerKey keyFor(std::size_t layer) const;

    /// The plan and the size, which come first, and then the comparison on the data.
    [[nodiscard]] const Live<Outcome>& outcome() const { return m_outcome; }
    [[nodiscard]] const Live<Comparison>& comparison() const { return m_comparison; }

    /// The latency, which comes first, and then each node's time. It waits for the comparison, and
    /// is blank for a target that cannot be timed here.
    [[nodiscard]] const Live<Outcome>& speed() const { return m_speed.only(); }

    /// Of the export as it would be now, by all that has been measured so far. Unset until the
    /// comparison is fresh, and without data.
    [[nodiscard]] std::optional<Verdict> verdict() const;

    [[nodiscard]] std::vector<JobLane*> lanes();

    /// The further views take several times as long, so each is made only while a plot shows it.
    void setCardScope(const Scope& scope);

    /// Computes again whatever is not fresh, such as after a cancellation.
    void refresh();

signals:
    void cardsChanged();
    void layersChanged(std::size_t first, std::size_t last);
    void recoveryChanged();
    void outcomeChanged();
    void speedChanged();

private:
    struct CardKey {
        LayerKey subject;
        int slot = 0;
        Scope scope = Detail::Plots;
        SharedWorkspace plain; ///< Set for the recovered layer: the workspace before recovery.
        std::shared_ptr<const FileComparison> audited; ///< Set for the audited file.

        bool operator==(const CardKey&) const = default;
    };

    struct FiguresKey {
        LayerKey subject;
        std::vector<Scheme> planned; ///< As for `measureLayer()`.

        bool operator==(const FiguresKey&) const = default;
    };

    struct ExportKey {
        RecipeKey subject;
        std::optional<Comparison> saved; ///< Figures that a project came with.

        bool operator==(const ExportKey& other) const { return subject == other.subject; }
    };

    [[nodiscard]] CardKey keyFor(const Card& card, std::size_t layer) const;
    [[nodiscard]] static CardResult analyzeCard(const CardKey& key, const Job& job);

    void reset();
    void followRecipe();
    void followCards();
    void followRecovery();
    void followExport();
    void followLayers();
    void followPreview();
    void recordRun();

    Document& m_document;
    Scope m_cardScope = Detail::Plots;
    std::shared_ptr<const FileComparison> m_audited;
    Live<Outcome> m_outcome;
    Live<Comparison> m_comparison;
    Previews m_previews;
    Derived<CardKey, CardResult> m_cards;
    Derived<FiguresKey, LayerFigures> m_layers;
    Derived<RecipeKey, SharedWorkspace> m_recovery;
    Derived<ExportKey, Outcome> m_export;
    Derived<RecipeKey, Outcome> m_speed;
};

} // namespace quantscope
