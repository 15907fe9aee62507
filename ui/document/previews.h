#pragma once

#include "engine/workspace/preview.h"
#include "ui/document/derived.h"
#include "ui/document/document.h"

#include <QTimer>

namespace quantscope {

using SharedPreview = std::shared_ptr<const Preview>;

/// The key of a recipe's preview.
struct PreviewKey {
    SharedWorkspace workspace;
    Recipe recipe;
    bool predicts = false;

    bool operator==(const PreviewKey&) const = default;
};

/// The `Compute` of a Derived with such keys.
[[nodiscard]] SharedPreview computePreview(
    const PreviewKey& key, const Job& job,
    const std::function<void(const SharedPreview&)>& publish);

/// The plan, the size and the predicted harm of the document's recipe. They follow an edit at once,
/// since nothing is exported or run for them.
class Previews : public QObject {
    Q_OBJECT
public:
    /// A little longer than a prediction should take.
    static constexpr int patienceMs = 150;

    explicit Previews(Document& document, QObject* parent = nullptr);

    /// Of the trial while there is one, and otherwise of the recipe.
    [[nodiscard]] const Live<SharedPreview>& current() const { return m_preview.only(); }

    /// The last that was computed, which an edit may have outdated; null before the first.
    [[nodiscard]] const Preview* latest() const { return m_latest.get(); }

    /// The same for the last one with a prediction.
    [[nodiscard]] const Preview* predicted() const { return m_predicted.get(); }

    /// Its prediction, if that is of the present recipe or trial.
    [[nodiscard]] const Prediction* freshPrediction() const;

    /// Whether a prediction has been due for long enough to show that. One that comes at once would
    /// only make the figures flicker. It is also so for the rough figures of a project whose data
    /// is still being read.
    [[nodiscard]] bool isOutdated() const;

    /// Each layer's share of the harm, by `predicted()`. It is empty without that.
    [[nodiscard]] std::vector<std::optional<double>> harmByLayer() const;

    /// Why nothing can be predicted though there is data; mostly empty.
    [[nodiscard]] QString problem() const;

    /// It predicts as soon as the sensitivity for the recipe's rewrites of the graph is known.
    [[nodiscard]] PreviewKey keyFor(const Recipe& recipe) const;

    /// Shows another recipe in place of the document's, until it is unset or there is an edit.
    void setTrial(std::optional<Recipe> trial);
    [[nodiscard]] bool isTrial() const { return m_trial.has_value(); }

    [[nodiscard]] bool isBusy() const { return m_preview.lane().isBusy(); }
    [[nodiscard]] std::array<JobLane*, 3> lanes()
    {
        return {&m_plain.lane(), &m_rewritten.lane(), &m_preview.lane()};
    }
    void refresh();

signals:
    /// A preview has arrived or been outdated.
    void changed();
    /// `keyFor()` gives other keys.
    void keysChanged();

private:
    /// A workspace that is ready to predict, after these rewrites.
    struct Basis {
        SharedWorkspace workspace;
        RecoverySteps steps;
    };

    [[nodiscard]] static Basis prepare(const PreviewKey& key, const Job& job,
                                       const std::function<void(const Basis&)>& publish);
    void followRecipe();
    void followBasis();
    void followPreview();

    Document& m_document;
    std::optional<Recipe> m_trial;
    SharedPreview m_latest;
    SharedPreview m_predicted;
    bool m_isOutdated = false;
    QTimer m_patience;
    Derived<PreviewKey, Basis> m_plain;
    /// An edit rewrites the graph again, and the last rewrite serves until that is done.
    Derived<PreviewKey, Basis> m_rewritten;
    Derived<PreviewKey, SharedPreview> m_preview;
};

} // namespace quantscope
