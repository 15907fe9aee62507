#pragma once

#include "engine/metrics/comparison.h"

#include <QTextBrowser>

namespace quantscope {

/// A comparison in full: each output, the task and the answers.
class ProofPane : public QTextBrowser {
    Q_OBJECT
public:
    explicit ProofPane(QWidget* parent = nullptr);

    /// Null empties it.
    void setProof(const Comparison* proof);
};

} // namespace quantscope
