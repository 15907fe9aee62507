#pragma once

#include "engine/data/sample_source.h"
#include "ui/document/job_lane.h"

#include <QWidget>

class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;

namespace quantscope {

/// The controls for preparing pictures, beside the first picture as the model will see it. It is
/// shown only while its folder holds pictures.
class PictureOptions : public QWidget {
    Q_OBJECT
public:
    PictureOptions(std::vector<ValueInfo> inputs, const Preprocessing& start,
                   QWidget* parent = nullptr);

    /// Of these, the first with pictures is previewed.
    void setFolders(std::vector<Path> folders);

    /// As last typed without a mistake.
    [[nodiscard]] const Preprocessing& preprocessing() const { return m_preprocessing; }
    [[nodiscard]] bool isValid() const { return m_isValid; }

signals:
    void changed();

private:
    /// Reads the controls. Throws if one holds a mistake.
    [[nodiscard]] Preprocessing chosen() const;
    void refresh();

    std::vector<ValueInfo> m_inputs;
    std::vector<Path> m_folders;
    Preprocessing m_start; ///< It keeps the settings that have no control.
    Preprocessing m_preprocessing;
    bool m_isValid = true;
    QComboBox* m_scaling;
    QComboBox* m_fit;
    QComboBox* m_filter;
    QLineEdit* m_mean;
    QLineEdit* m_deviation;
    QLineEdit* m_size;
    QCheckBox* m_bgr;
    QLabel* m_preview;
    QLabel* m_caption;
    JobLane m_lane;
};

} // namespace quantscope
