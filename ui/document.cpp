#include "ui/document.h"

#include "engine/backends/devices.h"
#include "engine/plan/recipe_edits.h"
#include "engine/plan/recipe_file.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

/// What each slot starts with. The second is what a recipe does by default.
Card starterCard(int slot)
{
    constexpr std::array<std::pair<const char*, const char*>, Document::maxCards> starters{{
        {"int8:tensor", "uint8:p99.9"},
        {"int8:channel", "uint8"},
        {"int4:channel:mse", "uint8:mse"},
        {"int4:block32", "uint8:entropy"},
    }};
    const auto& [weights, activations] = starters.at(slot);
    return {slot, {parseScheme(weights, Role::Weight), parseScheme(activations, Role::Activation)}};
}

Workspace calibrated(const Workspace& workspace, const DataSettings& data, const Job& job)
{
    Workspace result = workspace.withData(data, job);
    result.calibration(job);
    return result;
}

} // namespace

Document::Document(QObject* parent)
    : QObject(parent)
    , m_backend(makeBackend(m_device))
    , m_cards{starterCard(0), starterCard(1)}
{
    connect(&m_loading, &JobLane::failed, this, &Document::failed);
}

void Document::open(const Path& model, const DataSettings& data, std::size_t firstLayer)
{
    m_loading.start([this, model, data, firstLayer,
                     backend = m_backend](const Job& job, const JobLane::Deliver& deliver) {
        const Workspace opened = Workspace::open(model, backend, job);
        job.throwIfCancelled();
        deliver([this, opened, model, firstLayer] { adoptModel(opened, model, firstLayer); });
        if (!data.calibration.empty())
            deliver([this, withData = calibrated(opened, data, job)] { adoptWorkspace(withData); });
    });
}

void Document::setData(const DataSettings& data)
{
    m_loading.start(
        [this, data, before = workspace()](const Job& job, const JobLane::Deliver& deliver) {
            deliver([this, withData = calibrated(before, data, job)] {
                adoptWorkspace(withData);
                if (!m_auditedPath.empty())
                    setAudited(m_auditedPath);
            });
        });
}

void Document::setAudited(const Path& path)
{
    m_loading.start([this, path, workspace = workspace()](const Job& job,
                                                          const JobLane::Deliver& deliver) {
        deliver([this, path,
                 compared = path.empty() ? FileComparison() : workspace.compareWith(path, job)] {
            m_auditedPath = path;
            m_audited = compared;
            emit auditedChanged();
        });
    });
}

std::shared_ptr<const Backend> Document::makeBackend(const std::string& device)
{
    // Every job has ended before the document goes, so `this` outlives the calls.
    return backendFor(device, [this](const std::string& notice) {
        QMetaObject::invokeMethod(
            this, [this, notice] { emit deviceFellBack(QString::fromStdString(notice)); },
            Qt::QueuedConnection);
    });
}

void Document::setDevice(const std::string& name)
{
    attempt([&] {
        m_backend = makeBackend(name);
        m_device = name;
        if (isOpen())
            adoptWorkspace(workspace());
    });
}

void Document::adoptModel(const Workspace& workspace, const Path& path, std::size_t firstLayer)
{
    m_workspace = std::make_unique<Workspace>(workspace.withBackend(m_backend));
    m_modelPath = path;
    m_auditedPath.clear();
    m_audited = {};
    m_recipe = {};
    m_recipePath.clear();
    m_applied = schemesByLayer(m_recipe, workspace.model().layers(), false);
    m_current = m_applied.empty() ? std::nullopt
                                  : std::optional(std::min(firstLayer, m_applied.size() - 1));
    m_selection.clear();
    emit modelChanged();
    emit workspaceChanged();
}

void Document::adoptWorkspace(const Workspace& workspace)
{
    m_workspace = std::make_unique<Workspace>(workspace.withBackend(m_backend));
    m_applied = schemesByLayer(m_recipe, m_workspace->model().layers(), hasData());
    emit workspaceChanged();
}

std::span<const Layer> Document::layers() const
{
    return isOpen() ? workspace().model().layers() : std::span<const Layer>();
}

void Document::setRecipe(Recipe recipe)
{
    if (recipe == m_recipe)
        return;
    m_applied = schemesByLayer(recipe, workspace().model().layers(), hasData());
    m_recipe = std::move(recipe);
    emit recipeChanged();
}

void Document::attempt(const std::function<void()>& action)
{
    try {
        action();
    } catch (const std::exception& exception) {
        emit failed(QString::fromUtf8(Error::from(exception).what()));
    }
}

void Document::loadRecipeFrom(const Path& path)
{
    attempt([&] {
        const Recipe loaded = loadRecipe(path);
        about("The recipe " + shown(path), [&] { setRecipe(loaded); });
        m_recipePath = path;
        // Its default schemes get a card, so that the plots show them.
        const LayerSchemes defaults = defaultSchemes(loaded, true);
        if (std::ranges::find(m_cards, defaults, &Card::schemes) != m_cards.end())
            return;
        if (m_cards.size() < maxCards)
            m_cards.push_back({freeSlot(), {}});
        m_cards.back().schemes = defaults;
        emit cardsChanged();
    });
}

void Document::saveRecipeTo(const Path& path)
{
    attempt([&] {
        saveRecipe(m_recipe, path, workspace().inputPaths());
        m_recipePath = path;
    });
}

void Document::apply(const LayerSchemes& schemes, const std::vector<std::size_t>& layers)
{
    setRecipe(applyToLayers(m_recipe, workspace().model().layers(), layers, schemes, hasData()));
}

void Document::setDestination(const Destination& destination)
{
    Recipe changed = m_recipe;
    changed.setDestination(destination);
    setRecipe(std::move(changed));
}

void Document::applyEverywhere(const LayerSchemes& schemes)
{
    setRecipe(applyToAll(m_recipe, workspace().model().layers(), schemes, hasData()));
}

void Document::setLayersQuantized(const std::vector<std::size_t>& layers, bool quantized)
{
    setRecipe(setQuantized(m_recipe, workspace().model().layers(), layers, quantized, hasData()));
}

int Document::freeSlot() const
{
    int slot = 0;
    while (std::ranges::find(m_cards, slot, &Card::slot) != m_cards.end())
        ++slot;
    return slot;
}

void Document::setCard(std::size_t index, const LayerSchemes& schemes)
{
    if (std::exchange(m_cards.at(index).schemes, schemes) != schemes)
        emit cardsChanged();
}

void Document::addCard()
{
    if (m_cards.size() == maxCards)
        return;
    m_cards.push_back(starterCard(freeSlot()));
    std::ranges::sort(m_cards, {}, &Card::slot);
    emit cardsChanged();
}

void Document::removeCard(std::size_t index)
{
    if (m_cards.size() == minCards)
        return;
    m_cards.erase(m_cards.begin() + static_cast<std::ptrdiff_t>(index));
    emit cardsChanged();
}

LayerSchemes Document::usable(LayerSchemes schemes) const
{
    if (!hasData() && !(schemes.activations.dynamic && needsNoCalibration(schemes.activations)))
        schemes.activations = {};
    return schemes;
}

void Document::setCurrentLayer(std::size_t layer)
{
    if (std::exchange(m_current, layer) != layer)
        emit currentLayerChanged();
}

void Document::setSelection(std::vector<std::size_t> layers)
{
    std::ranges::sort(layers);
    m_selection = std::move(layers);
    emit selectionChanged();
}

} // namespace quantscope
