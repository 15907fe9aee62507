#pragma once

#include "engine/metrics/comparison.h"

#include <QTextBrowser>

namespace quantscope {

/// A comparison in full: each output, the answers, and the worst samples, as pictures if they are.
class ProofPane : public QTextBrowser {
    Q_OBJECT
public:
    explicit ProofPane(QWidget* parent = nullptr);

    /// Null empties it. `isBgr` is of the pictures that the model takes.
    void setProof(const Comparison* proof, bool isBgr);

private:
    void appendSamples(const std::vector<SampleResult>& samples, bool isBgr);
};

} // namespace quantscope
