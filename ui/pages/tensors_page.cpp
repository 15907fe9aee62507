#include "ui/pages/tensors_page.h"

#include "engine/data/sample_source.h"
#include "ui/widgets/action_button.h"
#include "viewers/kit/words.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QHideEvent>
#include <QLabel>
#include <QSpinBox>
#include <QTabBar>

namespace quantscope {

TensorsPage::TensorsPage(Document& document, const LiveResults& results, QAction* pin,
                         QWidget* parent)
    : QWidget(parent)
    , m_document(document)
    , m_results(results)
    , m_quantizers(new QTabBar)
    , m_sample(new QSpinBox)
    , m_colors(new QComboBox)
    , m_before(new QCheckBox(tr("Before recovery too")))
    , m_rows{new TensorRow, new TensorRow}
{
    arrange(pin);
    connect(m_quantizers, &QTabBar::currentChanged, this, [this](int place) {
        const std::size_t layer = m_document.currentLayer().value_or(0);
        m_document.setCurrent(
            {layer, quantizersOf(m_document.workspace().model(), layer).at(place)});
    });
    connect(m_sample, &QSpinBox::valueChanged, this, &TensorsPage::follow);
    connect(m_before, &QCheckBox::toggled, this, &TensorsPage::follow);
    connect(m_colors, &QComboBox::activated, this, &TensorsPage::draw);
    for (std::size_t i = 0; i < m_rows.size(); ++i) {
        connect(m_rows.at(i), &TensorRow::sceneChanged, this, &TensorsPage::draw);
        connect(m_rows.at(i), &TensorRow::dataRequested, this, &TensorsPage::dataRequested);
        connect(&m_rows.at(i)->canvas(), &MapCanvas::viewChanged, this, [this, i] {
            if (const MapCanvas& moved = m_rows.at(i)->canvas();
                showsBefore() && moved.scene().map && (moved.hasFocus() || moved.underMouse()))
                m_rows.at(1 - i)->canvas().setWindow(moved.geometryOfMap().window);
        });
    }
    connect(&document, &Document::modelChanged, this, [this] {
        m_shown = {};
        for (TensorRow* row : m_rows)
            row->want({});
    });
    connect(&document, &Document::workspaceChanged, this, [this] {
        m_probe = nullptr;
        const Workspace& workspace = m_document.workspace();
        const QSignalBlocker silence(m_sample);
        m_sample->setMaximum(workspace.canEvaluate()
                                 ? static_cast<int>(workspace.evaluationSource()->sampleCount())
                                 : 1);
        m_sample->setSuffix(tr(" of %1").arg(m_sample->maximum()));
        follow();
    });
    for (const auto signal : {&Document::currentLayerChanged, &Document::pinnedChanged})
        connect(&document, signal, this, &TensorsPage::follow);
    connect(&results, &LiveResults::recoveryChanged, this, &TensorsPage::follow);
    connect(&results.previews(), &Previews::changed, this, &TensorsPage::follow);
}

void TensorsPage::arrange(QAction* pin)
{
    m_quantizers->setObjectName("quantizers");
    m_quantizers->setAccessibleName(tr("The layer's quantizers"));
    m_quantizers->setDrawBase(false);
    m_quantizers->setExpanding(false);
    m_sample->setObjectName("sample");
    m_sample->setAccessibleName(tr("Sample"));
    m_sample->setPrefix(tr("Sample "));
    m_sample->setMinimum(1);
    m_sample->setKeyboardTracking(false);
    m_colors->setObjectName("colors");
    m_colors->setAccessibleName(tr("Where the colours end"));
    m_colors->addItems({tr("Colours span the values"), tr("Colours span the errors")});
    m_before->setObjectName("before");
    m_before->setChecked(true);
    m_rows[0]->setObjectName("current");
    m_rows[1]->setObjectName("beside");
    auto* top = new QHBoxLayout;
    top->addWidget(m_quantizers, 1);
    for (QWidget* control :
         std::initializer_list<QWidget*>{m_before, m_sample, m_colors, toolFor(pin, tr("Pin"))})
        top->addWidget(control);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addLayout(top);
    for (TensorRow* row : m_rows)
        layout->addWidget(row, 1);
}

std::optional<QuantizerId> TensorsPage::quantizerOf(const Spot& spot) const
{
    const std::vector<QuantizerId> all = quantizersOf(m_document.workspace().model(), spot.layer);
    if (spot.quantizer || all.empty())
        return spot.quantizer;
    if (!m_document.workspace().canEvaluate())
        return all.front();
    // One that rounds something comes first, and then one of the kind that was chosen last.
    const Preview* preview = m_results.previews().latest();
    return std::ranges::max(all, {}, [&](const QuantizerId& id) {
        const QuantizerState* state = preview != nullptr ? preview->find(id) : nullptr;
        return std::pair(state != nullptr && !state->scheme.isNone(), id.kind == m_kind);
    });
}

bool TensorsPage::showsBefore() const
{
    return m_before->isChecked() && !m_document.pinned() && m_document.recipe().recover.any();
}

std::optional<SceneKey> TensorsPage::keyFor(const std::optional<QuantizerId>& id,
                                            bool isRecovered) const
{
    Recipe recipe = m_document.recipe();
    const SharedWorkspace workspace =
        isRecovered && recipe.recover.any() ? m_results.recovered() : m_document.sharedWorkspace();
    if (!id || !workspace || (id->kind != QuantizerKind::Weights && !workspace->canEvaluate()))
        return std::nullopt;
    const Preview* preview = m_results.previews().latest();
    const QuantizerState* state = preview != nullptr ? preview->find(*id) : nullptr;
    return SceneKey{
        m_probe,
        workspace,
        *id,
        id->kind == QuantizerKind::Weights ? 0 : static_cast<std::size_t>(m_sample->value() - 1),
        state != nullptr ? state->scheme : Scheme(),
        m_document.appliedTo(id->layer),
        std::move(recipe)};
}

void TensorsPage::offerQuantizers(const std::optional<QuantizerId>& shown)
{
    const QSignalBlocker silence(m_quantizers);
    while (m_quantizers->count() > 0)
        m_quantizers->removeTab(0);
    if (!shown)
        return;
    const Model& model = m_document.workspace().model();
    for (const QuantizerId& id : quantizersOf(model, shown->layer)) {
        const int tab = m_quantizers->addTab(toQString(labelOf(model, id)).replace("&", "&&"));
        if (id == *shown)
            m_quantizers->setCurrentIndex(tab);
    }
}

void TensorsPage::follow()
{
    if (!isVisible() || !m_document.isOpen() || m_results.previews().isTrial())
        return;
    if (!m_probe)
        m_probe = std::make_shared<TensorProbe>();
    if (const std::optional<QuantizerId>& chosen = m_document.currentQuantizer())
        m_kind = chosen->kind;
    const std::optional<std::size_t> layer = m_document.currentLayer();
    const std::optional<Spot>& pinned = m_document.pinned();
    const std::optional<QuantizerId> current =
        layer ? quantizerOf({*layer, m_document.currentQuantizer()}) : std::nullopt;
    if (current != m_shown[0] || !current)
        offerQuantizers(current);
    m_shown = {current, showsBefore() ? current : std::nullopt};
    if (pinned)
        m_shown[1] = quantizerOf(*pinned);
    m_sample->setVisible(m_document.workspace().canEvaluate()
                         && std::ranges::any_of(m_shown, [](const auto& id) {
                                return id && id->kind != QuantizerKind::Weights;
                            }));
    m_before->setVisible(m_document.recipe().recover.any() && !pinned);
    m_rows[0]->want(keyFor(m_shown[0], true));
    m_rows[1]->want(keyFor(m_shown[1], pinned.has_value()));
    draw();
}

QString TensorsPage::titleOf(std::size_t row) const
{
    const std::optional<QuantizerId>& id = m_shown.at(row);
    QString title = id ? m_document.titleOf({id->layer, id}) : QString();
    if (const TensorScene* scene = m_rows.at(row)->scene();
        scene != nullptr && !scene->sampleName.empty())
        title += ", " + toQString(scene->sampleName);
    if (!showsBefore())
        return row == 0 ? title : tr("Pinned: %1").arg(title);
    return row == 0
        ? tr("%1, after %2").arg(title, toQString(listOf(m_document.recipe().recover.names())))
        : tr("%1, before").arg(title);
}

void TensorsPage::draw()
{
    const auto peakOf = [this](const TensorRow* row) {
        const TensorScene* scene = row->scene();
        if (scene == nullptr)
            return 0.0F;
        const float ofErrors = scene->map->peak(MapPatch::Difference);
        return m_colors->currentIndex() == 1 && ofErrors > 0
            ? ofErrors
            : std::max(scene->map->peak(MapPatch::Float), scene->map->peak(MapPatch::Quantized));
    };
    m_rows[1]->setVisible(m_shown[1].has_value());
    for (std::size_t i = 0; i < m_rows.size(); ++i) {
        TensorRow* row = m_rows.at(i);
        const std::optional<QuantizerId>& id = m_shown.at(i);
        row->title()->setText(titleOf(i));
        if (!id)
            row->setAbsence(tr("This model has no layer that can be quantized."));
        else if (id->kind != QuantizerKind::Weights && !m_document.workspace().canEvaluate())
            row->setAbsence(tr("Activations are measured by running the model on data."), true);
        else if (!keyFor(id, i == 0 || !showsBefore()))
            row->setAbsence(tr("Waiting for the steps of recovery…"));
        else // Before and after share their colours, so that the change shows.
            row->draw(showsBefore() ? std::max(peakOf(m_rows[0]), peakOf(m_rows[1])) : peakOf(row));
    }
}

std::vector<JobLane*> TensorsPage::lanes() const
{
    std::vector<JobLane*> all;
    for (TensorRow* row : m_rows)
        std::ranges::copy(row->lanes(), std::back_inserter(all));
    return all;
}

void TensorsPage::refresh()
{
    std::ranges::for_each(m_rows, &TensorRow::refresh);
}

void TensorsPage::resetZoom()
{
    for (const TensorRow* row : m_rows)
        row->canvas().showAll();
}

void TensorsPage::showEvent(QShowEvent* event)
{
    QWidget::showEvent(event);
    follow();
}

void TensorsPage::hideEvent(QHideEvent* event)
{
    QWidget::hideEvent(event);
    if (event->spontaneous())
        return;
    m_probe = nullptr;
    for (TensorRow* row : m_rows)
        row->want({});
}

} // namespace quantscope
