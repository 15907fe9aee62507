#include "ui/pages/size_pane.h"

#include "engine/workspace/exporting.h"
#include "ui/widgets/eliding_label.h"
#include "ui/widgets/labels.h"
#include "viewers/kit/words.h"
#include "viewers/model/size_slider.h"

#include <QBoxLayout>

namespace quantscope {

SizePane::SizePane(Document& document, LiveResults& results, QWidget* parent)
    : QWidget(parent)
    , m_document(document)
    , m_results(results)
    , m_figures(new ElidingLabel("sizeFigures"))
    , m_slider(new SizeSlider)
    , m_curve(
          [](const RecipeKey& key, const Job& job, const auto&) {
              return std::make_shared<SizeCurve>(*key.workspace, key.recipe.destination(), job);
          },
          [this](std::size_t, std::size_t) { showCurve(); }, "Tracing quality against size")
{
    m_curve.setWatched(false);
    m_slider->setObjectName("sizeSlider");
    m_slider->setToolTip(
        asToolTip(tr("The most accurate choice of weights for each size, by prediction. Letting go "
                     "of the handle replaces the recipe. The dot is the present one.")));
    m_figures->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    markPredicted(*m_figures);
    auto* top = new QHBoxLayout;
    top->setContentsMargins(4, 0, 4, 0);
    top->addWidget(strong(plainLabel(tr("Quality against size"))));
    top->addWidget(m_figures, 1);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(3);
    layout->addLayout(top);
    layout->addWidget(m_slider);

    for (const auto signal : {&Document::workspaceChanged, &Document::recipeChanged})
        connect(&document, signal, this, &SizePane::follow);
    // It comes after the verdict, and for a large model only when it is asked for.
    connect(&results, &LiveResults::outcomeChanged, this, [this] {
        m_curve.setWatched(m_results.comparison().isFresh
                           && !whyNotTimedUnasked(m_document.workspace().model()));
    });
    connect(&results.previews(), &Previews::changed, this, &SizePane::showPresent);
    connect(&results.previews(), &Previews::changed, this, &SizePane::tryOut, Qt::QueuedConnection);
    connect(m_slider, &QAbstractSlider::sliderMoved, this, &SizePane::tryOut);
    connect(m_slider, &SizeSlider::chosen, this, &SizePane::apply);
    connect(&lane(), &JobLane::changed, this, [this] {
        if (!curve())
            showCurve();
    });
}

void SizePane::refresh()
{
    m_curve.setWatched(true);
    m_curve.refresh();
}

void SizePane::follow()
{
    const bool canPredict = m_document.workspace().canPredict() && !m_document.layers().empty();
    setVisible(canPredict);
    const RecipeKey key{m_document.sharedWorkspace(),
                        plainRecipeFor(m_document.recipe().destination())};
    m_curve.setWatched(false);
    m_curve.want(canPredict ? std::vector{key} : std::vector<RecipeKey>());
}

SizePane::SharedCurve SizePane::curve() const
{
    return m_curve.only().isFresh ? m_curve.only().value.value_or(nullptr) : nullptr;
}

void SizePane::showCurve()
{
    QString absence = m_curve.only().problem;
    if (absence.isEmpty())
        absence = lane().isBusy() || !m_results.comparison().isFresh ? tr("Tracing the curve…")
                                                                     : tr("F5 traces the curve.");
    m_slider->setPoints(curve() ? curve()->points() : std::vector<SizeCurve::Point>(), absence);
    showPresent();
}

void SizePane::showPresent()
{
    const Previews& previews = m_results.previews();
    const Prediction* prediction = previews.freshPrediction();
    m_figures->setEnabled(!previews.isOutdated());
    if (prediction == nullptr)
        return;
    const std::uint64_t bytes = previews.latest()->bytes;
    m_figures->setText(tr("%1 at %2")
                           .arg(previews.latest()->isOnlyFloat16()
                                    ? "float16"
                                    : predictedText(prediction->whole, prediction->task),
                                bytesText(bytes)));
    if (!previews.isTrial())
        m_slider->setPresent({bytes, prediction->whole});
}

/// Codes that the user has had fitted are still fitted.
Recipe SizePane::recipeAt(int point) const
{
    Recipe recipe = curve()->recipeAt(point);
    recipe.recover = m_document.recipe().recover.fitting();
    return recipe;
}

/// A move waits for the preview of the last, which would otherwise never arrive.
void SizePane::tryOut()
{
    const int point = m_slider->sliderPosition();
    const Previews& previews = m_results.previews();
    if (m_slider->isSliderDown() && curve() && point != m_tried
        && (m_tried < 0 || previews.current().isFresh)) {
        m_tried = point;
        m_results.previews().setTrial(recipeAt(point));
    }
}

void SizePane::apply(int point)
{
    m_tried = -1;
    if (curve())
        m_document.attempt([&] { m_document.setRecipe(recipeAt(point), tr("Change Size")); });
    m_results.previews().setTrial(std::nullopt);
}

} // namespace quantscope
