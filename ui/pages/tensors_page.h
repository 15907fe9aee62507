#pragma once

#include "ui/pages/tensor_row.h"

class QCheckBox;
class QComboBox;
class QSpinBox;
class QTabBar;

namespace quantscope {

/// The values that the current quantizer rounds. A second row has those of the pinned one, or the
/// same before recovery.
class TensorsPage : public QWidget {
    Q_OBJECT
public:
    TensorsPage(Document& document, const LiveResults& results, QAction* pin,
                QWidget* parent = nullptr);

    [[nodiscard]] std::vector<JobLane*> lanes() const;
    void refresh();
    void resetZoom();

signals:
    void dataRequested();

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void arrange(QAction* pin);
    void follow();
    void offerQuantizers(const std::optional<QuantizerId>& shown);
    [[nodiscard]] QString titleOf(std::size_t row) const;
    void draw();

    /// Its quantizer, or else the layer's first of the kind that was last on show.
    [[nodiscard]] std::optional<QuantizerId> quantizerOf(const Spot& spot) const;
    [[nodiscard]] std::optional<SceneKey> keyFor(const std::optional<QuantizerId>& id,
                                                 bool isRecovered) const;
    [[nodiscard]] bool showsBefore() const;

    Document& m_document;
    const LiveResults& m_results;
    QTabBar* m_quantizers;
    QSpinBox* m_sample;
    QComboBox* m_colors;
    QCheckBox* m_before;
    std::array<TensorRow*, 2> m_rows;
    std::array<std::optional<QuantizerId>, 2> m_shown;
    QuantizerKind m_kind = QuantizerKind::Input;
    std::shared_ptr<const TensorProbe> m_probe; ///< It holds a loaded model, so only while on show.
};

} // namespace quantscope
