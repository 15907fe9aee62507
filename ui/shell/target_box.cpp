#include "ui/shell/target_box.h"

#include "engine/plan/target_profile.h"
#include "viewers/kit/words.h"

namespace quantscope {
namespace {

/// One row of the target's box.
struct TargetChoice {
    Target target;
    std::optional<TargetCpu> cpu; ///< Unset where the target does not depend on it.
    QString text;
};

std::vector<TargetChoice> targetChoices(const Document& document)
{
    const std::array cpus{std::pair(TargetCpu::Any, TargetBox::tr("%1, any CPU")),
                          std::pair(TargetCpu::This, TargetBox::tr("%1, this CPU")),
                          std::pair(TargetCpu::Vnni, TargetBox::tr("%1, VNNI or Arm"))};
    std::vector<TargetChoice> choices;
    for (const TargetProfile& profile : targetProfiles()) {
        if (profile.isForGguf != document.isGguf())
            continue;
        const Target target = parseTarget(profile.name);
        if (!profile.dependsOnCpu) {
            choices.push_back({target, std::nullopt, toQString(profile.title)});
            continue;
        }
        for (const auto& [cpu, text] : cpus)
            choices.push_back({target, cpu, text.arg(toQString(profile.title))});
    }
    return choices;
}

} // namespace

TargetBox::TargetBox(Document& document, QWidget* parent)
    : QComboBox(parent)
{
    setObjectName("target");
    setAccessibleName(tr("Target"));
    setToolTip(
        asToolTip(tr("Where the export will run. On x86 CPUs without VNNI, int8 weights can "
                     "saturate ONNX Runtime's kernels; for those CPUs, the weights at risk are "
                     "stored as uint8, with the same values.")));
    const auto follow = [this, &document] {
        const Destination destination = document.recipe().destination();
        setEnabled(document.isOpen());
        clear();
        for (const auto& [target, cpu, text] : targetChoices(document)) {
            addItem(text);
            if (target == destination.target && cpu.value_or(destination.cpu) == destination.cpu)
                setCurrentText(text);
        }
    };
    follow();
    for (const auto signal : {&Document::modelChanged, &Document::recipeChanged})
        connect(&document, signal, this, follow);
    connect(this, &QComboBox::activated, this, [&document](int row) {
        Destination destination = document.recipe().destination();
        const TargetChoice choice = targetChoices(document).at(row);
        destination.target = choice.target;
        destination.cpu = choice.cpu.value_or(destination.cpu);
        if (whyNoForm(destination.target, destination.form))
            destination.form = Form::Qdq;
        document.setDestination(destination);
    });
}

} // namespace quantscope
