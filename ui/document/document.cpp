#include "ui/document/document.h"

#include "engine/backends/devices.h"
#include "engine/plan/recipe_edits.h"
#include "engine/plan/recipe_file.h"
#include "viewers/kit/words.h"

#include <algorithm>
#include <utility>

namespace quantscope {

/// Undoing and redoing both swap what it holds with what the document has.
class Document::Step : public QUndoCommand {
public:
    Step(Document& document, const QString& name, Change change, bool goesOn)
        : QUndoCommand(name)
        , m_document(document)
        , m_other(std::move(change))
        , m_goesOn(goesOn)
    {
    }

    void redo() override
    {
        Change present;
        if (m_other.recipe)
            present.recipe = m_document.m_recipe;
        if (m_other.cards)
            present.cards = m_document.m_cards;
        if (m_other.workspace)
            present.workspace = m_document.workspace();
        for (const auto& [number, run] : m_other.runs) {
            const RecipeRun* now = m_document.m_runs.find(number);
            present.runs[number] = now != nullptr ? std::optional(*now) : std::nullopt;
        }
        m_document.adopt(std::exchange(m_other, std::move(present)));
    }

    void undo() override { redo(); }
    [[nodiscard]] int id() const override { return 1; }

    bool mergeWith(const QUndoCommand* command) override
    {
        const auto* next = dynamic_cast<const Step*>(command);
        if (!m_goesOn || next == nullptr || next->text() != text())
            return false;
        m_goesOn = next->m_goesOn;
        if (!m_other.recipe)
            m_other.recipe = next->m_other.recipe;
        return true;
    }

private:
    Document& m_document;
    Change m_other;
    bool m_goesOn;
};

Document::Document(QObject* parent)
    : QObject(parent)
    , m_backend(makeBackend(m_device))
    , m_cards(completeCards({}))
{
    m_history.setUndoLimit(500);
    connect(&m_loading, &JobLane::failed, this, &Document::failed);
}

Document::~Document()
{
    // It would signal its clearing to whoever reads this half-destroyed document.
    m_history.blockSignals(true);
}

void Document::setProjectPath(const Path& path)
{
    m_projectPath = path;
    emit projectPathChanged();
}

void Document::setKeepsExamples(bool keeps)
{
    m_keepsExamples = keeps;
    ++m_revision;
    m_history.resetClean();
}

std::vector<Path> Document::inputPaths(const Path& rewritten) const
{
    std::vector<Path> paths{m_projectPath, m_recipePath};
    std::erase(paths, rewritten);
    std::ranges::copy(m_audited.paths, std::back_inserter(paths));
    std::ranges::copy(workspace().inputPaths(), std::back_inserter(paths));
    return paths;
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
            adopt({.workspace = workspace()});
    });
}

void Document::setRuntime(SharedRuntime runtime)
{
    if (runtime->info() == m_runtime->info())
        return;
    m_runtime = std::move(runtime);
    if (isOpen())
        adopt({.workspace = workspace()});
}

void Document::edit(const QString& name, Change change, bool goesOn)
{
    if (change.recipe == m_recipe)
        change.recipe.reset();
    if (change.recipe) // It throws before anything has changed.
        std::ignore = schemesByLayer(*change.recipe, workspace().model().layers(), hasData());
    if (change.recipe || change.workspace || !change.runs.empty()
        || (change.cards && change.cards != m_cards))
        m_history.push(new Step(*this, name, std::move(change), goesOn));
}

void Document::adopt(const Change& change)
{
    ++m_revision;
    m_recipe = change.recipe.value_or(m_recipe);
    m_cards = change.cards.value_or(m_cards);
    if (change.workspace)
        m_workspace = std::make_shared<Workspace>(
            change.workspace->withBackend(m_backend).withRuntime(m_runtime));
    if (change.recipe || change.workspace) {
        if (!change.keepsFigures)
            m_savedFigures.reset();
        m_applied = schemesByLayer(m_recipe, m_workspace->model().layers(), hasData());
    }
    for (const auto& [number, run] : change.runs)
        m_runs.replace(number, run);
    if (!change.runs.empty())
        emit runsChanged();
    if (change.workspace)
        emit workspaceChanged();
    if (change.cards)
        emit cardsChanged();
    if (change.recipe)
        emit recipeChanged();
    if (change.workspace && !m_auditedPath.empty())
        setAudited(m_auditedPath);
}

std::span<const Layer> Document::layers() const
{
    return isOpen() ? workspace().model().layers() : std::span<const Layer>();
}

Destination Document::destinationFor(const LayerSchemes& schemes) const
{
    const Destination usual = m_recipe.destination();
    const Destination own = m_current ? appliedTo(*m_current).within(usual) : usual;
    return whyUnsupported(own, schemes.weights, schemes.activations) ? inFormFor(usual, schemes)
                                                                     : own;
}

Recipe Document::withCurrent(const LayerSchemes& schemes) const
{
    if (!m_quantizer)
        return withLayers(schemes, {m_current.value_or(0)});
    return applyToQuantizer(m_recipe, workspace().model(), *m_quantizer,
                            m_quantizer->kind == QuantizerKind::Weights ? schemes.weights
                                                                        : schemes.activations,
                            hasData());
}

Recipe Document::withLayers(const LayerSchemes& schemes,
                            const std::vector<std::size_t>& layers) const
{
    return applyToLayers(m_recipe, workspace().model().layers(), layers, schemes, hasData());
}

Recipe Document::withAll(const LayerSchemes& schemes) const
{
    return applyToAll(m_recipe, workspace().model().layers(), schemes, hasData());
}

void Document::setRecipe(const Recipe& recipe, const QString& step)
{
    edit(step, {recipe});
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
        // Its default schemes get a card, so that the plots show them.
        about("The recipe " + shown(path), [&] {
            edit(tr("Load Recipe"), {loaded, withCardFor(m_cards, defaultSchemes(loaded, true))});
        });
        m_recipePath = path;
    });
}

void Document::saveRecipeTo(const Path& path)
{
    attempt([&] {
        saveRecipe(m_recipe, path, inputPaths(m_recipePath));
        m_recipePath = path;
    });
}

void Document::apply(const LayerSchemes& schemes, const std::vector<std::size_t>& layers)
{
    setRecipe(withLayers(schemes, layers), tr("Apply Card"));
}

void Document::setDestination(const Destination& destination)
{
    Recipe changed = m_recipe;
    changed.setDestination(destination);
    setRecipe(changed, tr("Change Target"));
}

void Document::setRecoverySteps(RecoverySteps steps)
{
    Change change{m_recipe};
    change.recipe->recover = steps;
    if (steps.any() && m_current && m_cards.size() < maxCards
        && std::ranges::none_of(m_cards, [this](const Card& card) {
               return usable(card.schemes) == appliedTo(*m_current).inAnyForm();
           }))
        change.cards = withCardFor(m_cards, appliedTo(*m_current));
    edit(tr("Change Recovery"), std::move(change));
}

void Document::applyEverywhere(const LayerSchemes& schemes)
{
    setRecipe(withAll(schemes), tr("Apply Card"));
}

void Document::setLayersQuantized(const std::vector<std::size_t>& layers, bool quantized)
{
    setRecipe(quantscope::setQuantized(m_recipe, workspace().model().layers(), layers, quantized,
                                       hasData()),
              quantized ? tr("Quantize Layers") : tr("Leave in Float"));
}

void Document::setQuantized(const QuantizerId& id, bool quantized)
{
    attempt([&] {
        setRecipe(quantscope::setQuantized(m_recipe, workspace().model(), id, quantized, hasData()),
                  quantized ? tr("Quantize") : tr("Leave in Float"));
    });
}

void Document::setCard(std::size_t index, const LayerSchemes& schemes)
{
    std::vector<Card> cards = m_cards;
    cards.at(index).schemes = schemes;
    edit(tr("Change Card"), {.cards = cards});
}

void Document::addCard()
{
    edit(tr("Add Card"), {.cards = withAnotherCard(m_cards)});
}

void Document::removeCard(std::size_t index)
{
    std::vector<Card> cards = m_cards;
    if (cards.size() > minCards)
        cards.erase(cards.begin() + static_cast<std::ptrdiff_t>(index));
    edit(tr("Remove Card"), {.cards = cards});
}

void Document::offerCard(const LayerSchemes& schemes)
{
    edit(tr("Add Card"), {.cards = withCardFor(m_cards, schemes)});
}

void Document::dragClip(int slot, Role role, Range range, bool finished)
{
    std::vector<Card> cards = m_cards;
    const auto card = std::ranges::find(cards, slot, &Card::slot);
    if (card == cards.end() || !m_current)
        return;
    Scheme& scheme = role == Role::Weight ? card->schemes.weights : card->schemes.activations;
    scheme = clippedTo(scheme, range);
    Recipe recipe = m_recipe;
    if (finished) {
        const std::vector<Layer>& all = workspace().model().layers();
        const Recipe ruled = m_quantizer && schemeRoleOf(m_quantizer->kind) == role
            ? withCurrent(card->schemes)
            : applyToRole(recipe, all, *m_current, role, scheme, hasData());
        // A card that is for inspection only stays out of the recipe.
        if (!whyUnsupported(ruled.destination(), all[*m_current],
                            schemesByLayer(ruled, all, hasData())[*m_current]))
            recipe = ruled;
    }
    edit(tr("Clip"), {recipe, cards}, !finished);
}

LayerSchemes Document::usable(LayerSchemes schemes) const
{
    if (!hasData() && !(schemes.activations.dynamic && needsNoCalibration(schemes.activations)))
        schemes.activations = {};
    return schemes;
}

void Document::recordRun(const RecipeRun& run)
{
    const RunLog before = m_runs;
    m_runs.record(run);
    if (m_runs != before)
        emit runsChanged();
}

void Document::recordSearch(const std::vector<RecipeRun>& runs, const FigureValues& goals)
{
    for (const RecipeRun& run : runs)
        m_runs.record(run);
    m_runs.goals = goals;
    ++m_revision;
    m_history.resetClean();
    emit runsChanged();
}

void Document::renameRun(int number, const std::string& name)
{
    const RecipeRun* found = m_runs.find(number);
    if (found == nullptr || name.empty())
        return;
    RecipeRun run = *found;
    run.name = name;
    run.isNamed = true;
    edit(tr("Name Run"), {.runs = {{number, run}}});
}

void Document::removeRuns(const std::vector<int>& numbers)
{
    Change change;
    for (const int number : numbers)
        change.runs[number] = std::nullopt;
    edit(tr("Remove Runs"), std::move(change));
}

void Document::setCurrent(const Spot& spot)
{
    if (m_current == spot.layer && m_quantizer == spot.quantizer)
        return;
    m_current = spot.layer;
    m_quantizer = spot.quantizer;
    emit currentLayerChanged();
}

QString Document::titleOf(const Spot& spot) const
{
    const std::string& name = m_names.at(spot.layer).brief;
    return toQString(
        spot.quantizer ? concat(name, ": ", labelOf(workspace().model(), *spot.quantizer)) : name);
}

void Document::pinCurrent(bool pins)
{
    m_pinned = pins && m_current ? std::optional(Spot{*m_current, m_quantizer}) : std::nullopt;
    emit pinnedChanged();
}

void Document::setSelection(std::vector<std::size_t> layers)
{
    std::ranges::sort(layers);
    m_selection = std::move(layers);
    emit selectionChanged();
}

} // namespace quantscope
