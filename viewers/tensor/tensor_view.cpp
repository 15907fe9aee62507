#include "viewers/tensor/tensor_view.h"

#include "viewers/answers/picture_panel.h"
#include "viewers/kit/legend.h"
#include "viewers/kit/plot_view.h"
#include "viewers/kit/words.h"

#include <QBoxLayout>
#include <QLabel>

namespace quantscope {

TensorView::TensorView(QWidget* parent)
    : PlotFrame({}, parent)
    , m_canvas(new MapCanvas)
    , m_absence(new PlotView)
    , m_facts(new QLabel)
{
    m_canvas->setObjectName("map");
    m_absence->setObjectName("noTensor");
    m_facts->setObjectName("facts");
    m_facts->setTextFormat(Qt::PlainText);
    m_facts->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    legend()->hide();
    header()->addWidget(m_facts, 1);
    row()->addWidget(m_canvas, 6);
    row()->addWidget(m_absence, 1);
    connect(m_absence, &PlotView::dataRequested, this, &TensorView::dataRequested);
    connect(m_canvas, &MapCanvas::pointedAt, this,
            [this](const QString& cell) { m_facts->setText(cell.isEmpty() ? m_summary : cell); });
    setAbsence({});
}

void TensorView::setScene(const TensorScene& scene, Role role, float peak)
{
    if (scene.map != m_canvas->scene().map) {
        delete std::exchange(m_picture, nullptr);
        if (scene.picture) {
            m_picture = new PicturePanel(*scene.picture);
            m_picture->setObjectName("samplePicture");
            m_picture->setAccessibleName(tr("The sample's picture"));
            row()->insertWidget(0, m_picture, 1);
        }
    }
    m_canvas->setScene(scene, peak);
    QStringList facts{toQString(toString(scene.map->shape()))};
    if (!scene.scheme.isNone())
        facts << toQString(scene.scheme, role) << toQString(scene.map->sqnr());
    facts << tr("values up to %1").arg(shortNumber(scene.map->peak(MapPatch::Float)));
    if (!scene.scheme.isNone())
        facts << tr("errors up to %1").arg(shortNumber(scene.map->peak(MapPatch::Difference)));
    m_summary = facts.join("  ·  ");
    m_facts->setText(m_summary);
    m_facts->setToolTip(asToolTip(toQString(scene.tensor)));
    m_absence->hide();
    m_canvas->show();
}

void TensorView::setOutdated(bool isOutdated)
{
    m_facts->setEnabled(!isOutdated);
    m_canvas->setFaded(isOutdated);
}

void TensorView::setAbsence(const QString& reason, bool offersData)
{
    delete std::exchange(m_picture, nullptr);
    m_canvas->setScene({}, 1);
    m_canvas->hide();
    m_summary.clear();
    m_facts->clear();
    m_absence->setPlot({.placeholder = reason.isEmpty() ? " " : reason, .offersData = offersData});
    m_absence->show();
}

} // namespace quantscope
