#pragma once

#include "ui/document/document.h"

#include <QWidget>

class QLineEdit;

namespace quantscope {

class ChoiceBox;

/// Chooses the recipe's form, convention and steps of recovery.
class RecipeChoices : public QWidget {
    Q_OBJECT
public:
    explicit RecipeChoices(Document& document, QWidget* parent = nullptr);

private:
    ChoiceBox* addBox(const char* name, const QString& title, const QStringList& choices,
                      const QString& meaning);
    void follow();
    void apply();
    void applyShapes();

    Document& m_document;
    ChoiceBox* m_form;
    QLineEdit* m_shapes = nullptr;
    ChoiceBox* m_floatType = nullptr;
    ChoiceBox* m_convention;
};

} // namespace quantscope
