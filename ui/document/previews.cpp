#include "ui/document/previews.h"

namespace quantscope {

SharedPreview computePreview(const PreviewKey& key, const Job& job,
                             const std::function<void(const SharedPreview&)>& /*publish*/)
{
    return std::make_shared<Preview>(
        previewOf(*key.workspace, key.recipe, key.predicts, quietly(job)));
}

Previews::Previews(Document& document, QObject* parent)
    : QObject(parent)
    , m_document(document)
    , m_plain(prepare, [this](std::size_t, std::size_t) { followBasis(); })
    , m_rewritten(prepare, [this](std::size_t, std::size_t) { followBasis(); })
    , m_preview(computePreview, [this](std::size_t, std::size_t) { followPreview(); }, "Predicting")
{
    m_patience.setSingleShot(true);
    m_patience.setInterval(patienceMs);
    connect(&m_patience, &QTimer::timeout, this, [this] {
        m_isOutdated = true;
        emit changed();
    });
    connect(&document, &Document::modelChanged, this, [this] {
        // Nobody is told until the new model's preview is asked for, which follows at once.
        const QSignalBlocker blocker(this);
        m_trial.reset();
        m_plain.want({});
        m_rewritten.want({});
        m_preview.want({});
        m_latest = m_predicted = nullptr;
    });
    connect(&document, &Document::workspaceChanged, this, [this] {
        m_plain.want({});
        m_rewritten.want({});
        if (m_document.workspace().canPredict())
            m_plain.want({{m_document.sharedWorkspace()}});
        else
            m_predicted = nullptr;
        followRecipe();
    });
    connect(&document, &Document::recipeChanged, this, &Previews::followRecipe);
}

Previews::Basis Previews::prepare(const PreviewKey& key, const Job& job,
                                  const std::function<void(const Basis&)>& /*publish*/)
{
    return {std::make_shared<Workspace>(readyToPredict(*key.workspace, key.recipe, job)),
            key.recipe.recover.rewriting()};
}

PreviewKey Previews::keyFor(const Recipe& recipe) const
{
    const RecoverySteps steps = recipe.recover.rewriting();
    const std::optional<Basis>& basis = (steps.any() ? m_rewritten : m_plain).only().value;
    if (basis && basis->steps == steps)
        return {basis->workspace, recipe, true};
    return {m_document.sharedWorkspace(), recipe};
}

void Previews::followRecipe()
{
    m_trial.reset();
    const PreviewKey key{m_document.sharedWorkspace(), m_document.recipe()};
    const bool rewrites = key.recipe.recover.rewriting().any() && key.workspace->canPredict();
    m_rewritten.want(rewrites ? std::vector{key} : std::vector<PreviewKey>());
    followBasis();
}

void Previews::followBasis()
{
    m_preview.want({keyFor(m_trial.value_or(m_document.recipe()))});
    emit keysChanged();
}

void Previews::setTrial(std::optional<Recipe> trial)
{
    m_trial = std::move(trial);
    m_preview.want({keyFor(m_trial.value_or(m_document.recipe()))});
    emit changed();
}

void Previews::followPreview()
{
    if (current().isFresh)
        m_latest = current().value.value_or(nullptr);
    if (freshPrediction() != nullptr) {
        m_predicted = m_latest;
        m_isOutdated = false;
        m_patience.stop();
    } else if (!m_isOutdated && !m_patience.isActive()) {
        m_patience.start();
    }
    emit changed();
}

bool Previews::isOutdated() const
{
    return m_isOutdated
        || (m_predicted && m_document.loading().isBusy() && !m_document.workspace().canEvaluate());
}

const Prediction* Previews::freshPrediction() const
{
    if (!current().isFresh || !m_latest)
        return nullptr;
    const std::optional<Prediction>& prediction = m_latest->prediction;
    return prediction ? &*prediction : nullptr;
}

std::vector<std::optional<double>> Previews::harmByLayer() const
{
    std::vector<std::optional<double>> shares;
    if (m_predicted && m_predicted->prediction) {
        for (const Prediction::OfLayer& layer : m_predicted->prediction->layers)
            shares.push_back(layer.share);
    }
    return shares;
}

QString Previews::problem() const
{
    for (const QString* each :
         {&current().problem, &m_plain.only().problem, &m_rewritten.only().problem}) {
        if (!each->isEmpty())
            return *each;
    }
    return {};
}

void Previews::refresh()
{
    m_plain.refresh();
    m_rewritten.refresh();
    m_preview.refresh();
}

} // namespace quantscope
