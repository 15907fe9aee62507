#include "ui/dialogs/runtime_dialog.h"

#include "ui/document/preferences.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/path_field.h"
#include "viewers/kit/words.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QPlainTextEdit>
#include <QPushButton>

namespace quantscope {

RuntimeDialog::RuntimeDialog(Document& document, QWidget* parent)
    : QDialog(parent)
    , m_document(document)
    , m_inUse(plainLabel(toQString(document.runtime().info().description())))
    , m_library(new PathField("runtimePath", tr("The one that comes with QuantScope")))
    , m_provider(new QComboBox)
    , m_plugin(new PathField("pluginPath", tr("Such as libonnxruntime_providers_qnn.so")))
    , m_options(new QPlainTextEdit)
    , m_result(yielding(wrapped(plainLabel({}, "runtimeResult"))))
{
    setWindowTitle(tr("Runtime"));
    setMinimumWidth(640);
    m_library->addButton(tr("File…"),
                         {FileQuestion::Kind::OpenFile,
                          windowTitle(),
                          tr("ONNX Runtime (libonnxruntime.so*);;All files (*)"),
                          {}});
    m_library->addButton(tr("Folder…"), {FileQuestion::Kind::OpenFolder, windowTitle(), {}, {}});
    m_library->setPath(preferredRuntime().library);
    m_provider->setObjectName("provider");
    m_provider->addItems({tr("CPU"), tr("CUDA"), tr("A plugin")});
    setUpPlugin();
    m_provider->setCurrentIndex(static_cast<int>(preferredRuntime().provider));
    m_result->setAlignment(Qt::AlignTop);
    m_result->setMinimumHeight(4 * fontMetrics().lineSpacing());

    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    QPushButton* keep = buttons->addButton(tr("Check and &Use"), QDialogButtonBox::ApplyRole);
    keep->setObjectName("useRuntime");
    keep->setDefault(true);
    connect(keep, &QPushButton::clicked, this, &RuntimeDialog::checkAndKeep);
    connect(&m_lane, &JobLane::failed, m_result, &QLabel::setText);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);

    auto* form = new QFormLayout(this);
    form->setContentsMargins(16, 16, 16, 16);
    form->setSpacing(8);
    form->addRow(wrapped(quiet(plainLabel(tr(
        "To measure exports on the runtime that you deploy, give its libonnxruntime, or a Python "
        "environment that has the package onnxruntime.")))));
    form->addRow(tr("In use"), m_inUse);
    form->addRow(tr("&Library"), m_library);
    form->addRow(tr("&Provider"), m_provider);
    form->addRow(tr("Plu&gin"), m_plugin);
    form->addRow(tr("&Options"), m_options);
    const auto follow = [this, form] {
        for (QWidget* field : std::initializer_list<QWidget*>{m_plugin, m_options})
            form->setRowVisible(field, provider() == Provider::Plugin);
    };
    connect(m_provider, &QComboBox::currentIndexChanged, this, follow);
    follow();
    form->addRow(m_result);
    form->addRow(buttons);
}

Provider RuntimeDialog::provider() const
{
    return static_cast<Provider>(m_provider->currentIndex());
}

void RuntimeDialog::setUpPlugin()
{
    const PluginChoice saved = preferredRuntime().plugin;
    m_plugin->addButton(tr("File…"),
                        {FileQuestion::Kind::OpenFile,
                         windowTitle(),
                         tr("Libraries (*.so *.so.*);;All files (*)"),
                         {}});
    m_plugin->setPath(saved.library);
    m_options->setObjectName("pluginOptions");
    m_options->setPlaceholderText(tr("One KEY=VALUE on each line"));
    m_options->setTabChangesFocus(true);
    m_options->setFixedHeight(5 * fontMetrics().lineSpacing());
    for (const auto& [key, value] : saved.options)
        m_options->appendPlainText(QString::fromStdString(concat(key, '=', value)));
}

void RuntimeDialog::checkAndKeep()
{
    m_result->setText(tr("Checking…"));
    // The check starts the GPU, which can take seconds.
    m_lane.start([this, asked = RuntimeChoice{m_library->path(), provider(), {m_plugin->path()}},
                  options = m_options->toPlainText().split('\n')](const Job&,
                                                                  const JobLane::Deliver& deliver) {
        RuntimeChoice choice = asked;
        for (const QString& line : options) {
            if (choice.provider == Provider::Plugin && !line.trimmed().isEmpty())
                choice.plugin.addOption(line.trimmed().toStdString());
        }
        deliver([this, choice, runtime = openRuntime(choice)] {
            setPreferredRuntime(choice);
            m_document.setRuntime(runtime);
            m_inUse->setText(toQString(runtime->info().description()));
            m_result->setText(tr("QuantScope now uses %1.").arg(m_inUse->text()));
        });
    });
}

} // namespace quantscope
