#pragma once

#include "ui/document/live_results.h"

#include <QTextBrowser>

namespace quantscope {

class RichText;

/// Says what the current layer is, what the recipe does to it, and why.
class DetailsPane : public QTextBrowser {
    Q_OBJECT
public:
    DetailsPane(const Document& document, const LiveResults& results, QWidget* parent = nullptr);

protected:
    void changeEvent(QEvent* event) override;

private:
    void refresh();
    void describeTensors(const Layer& layer, RichText& text) const;
    void describeTime(const Layer& layer, RichText& text) const;
    void describeRecovery(const Layer& layer, RichText& text) const;
    void describeAudited(const Layer& layer, RichText& text) const;
    [[nodiscard]] QString rangeOf(Part part) const;

    const Document& m_document;
    const LiveResults& m_results;
    QString m_shown;
};

} // namespace quantscope
