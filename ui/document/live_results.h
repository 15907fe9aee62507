#pragma once

#include "engine/diagnose/diagnosis.h"
#include "ui/document/derived.h"
#include "ui/document/document.h"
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

/// What the export does to one layer.
struct LayerFigures {
    LayerSchemes applied;
    std::string whyFloat;        ///< A clause, where nothing of the layer is quantized.
    std::optional<Sqnr> weights; ///< These two are unset for what stays float.
    std::optional<Sqnr> input;
    std::uint64_t storedBytes = 0;
};

/// What is computed from a Document for several parts of the window, or for those that are always
/// on show. It records each recipe that it has measured as a run.
class LiveResults : public QObject {
    Q_OBJECT
public:
    explicit LiveResults(Document& document, QObject* parent = nullptr);

    /// The document's cards; then the recovered layer, once there is one; then the audited file.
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

    /// It starts only while a page watches it, and grows as results come.
    [[nodiscard]] const Live<Diagnosis>& diagnosis() const { return m_diagnosis.only(); }
    [[nodiscard]] JobLane& diagnosisLane() { return m_diagnosis.lane(); }
    void watchDiagnosis(const QObject* page, bool isWatching);
    /// Starts again, unless a diagnosis of the present recipe is complete or under way.
    void refreshDiagnosis() { m_diagnosis.refresh(); }

    /// Each layer's predicted share of the harm, by the last diagnosis, which may be outdated. It
    /// is empty before the first.
    [[nodiscard]] const std::vector<std::optional<double>>& harm() const { return m_harm; }
    [[nodiscard]] bool isHarmOutdated() const
    {
        return !diagnosis().isFresh && !diagnosis().isPartial;
    }

    [[nodiscard]] std::array<JobLane*, 6> lanes()
    {
        return {&m_diagnosis.lane(), &m_cards.lane(),  &m_recovery.lane(),
                &m_export.lane(),    &m_layers.lane(), &m_speed.lane()};
    }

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
    void diagnosisChanged();
    void harmChanged();

private:
    struct CardKey {
        LayerKey subject;
        int slot = 0;
        Scope scope = Detail::Plots;
        SharedWorkspace plain; ///< Set for the recovered layer: the workspace before recovery.
        std::shared_ptr<const FileComparison> audited; ///< Set for the audited file.

        bool operator==(const CardKey&) const = default;
    };

    struct ExportKey {
        RecipeKey subject;
        std::optional<Comparison> saved; ///< Figures that a project came with.

        bool operator==(const ExportKey& other) const { return subject == other.subject; }
    };

    [[nodiscard]] static CardResult analyzeCard(const CardKey& key, const Job& job);

    void reset();
    void followRecipe();
    void followCards();
    void followRecovery();
    void followExport();
    void followDiagnosis();
    void recordRun();

    Document& m_document;
    Scope m_cardScope = Detail::Plots;
    std::shared_ptr<const FileComparison> m_audited;
    Live<Outcome> m_outcome;
    Live<Comparison> m_comparison;
    std::set<const QObject*> m_diagnosisWatchers;
    std::vector<std::optional<double>> m_harm;
    bool m_wasHarmOutdated = true;
    Derived<CardKey, CardResult> m_cards;
    Derived<LayerKey, LayerFigures> m_layers;
    Derived<RecipeKey, SharedWorkspace> m_recovery;
    Derived<ExportKey, Outcome> m_export;
    Derived<RecipeKey, Outcome> m_speed;
    Derived<RecipeKey, Diagnosis> m_diagnosis;
};

} // namespace quantscope
