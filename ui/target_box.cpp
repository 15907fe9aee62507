#include "ui/target_box.h"

#include "viewers/words.h"

namespace quantscope {

TargetBox::TargetBox(Document& document, QWidget* parent)
    : QComboBox(parent)
{
    setObjectName("target");
    setAccessibleName(tr("Target"));
    setToolTip(asToolTip(tr("Where the export will run. On x86 CPUs without VNNI, int8 weights can "
                            "saturate ONNX Runtime's kernels; for those CPUs, the weights at risk "
                            "are stored as uint8, with the same values.")));
    // In the order of TargetCpu.
    addItems({tr("ONNX Runtime, this CPU"), tr("ONNX Runtime, any CPU"),
              tr("ONNX Runtime, VNNI or Arm")});
    const auto follow = [this, &document] {
        setEnabled(document.isOpen());
        setCurrentIndex(static_cast<int>(document.recipe().targetCpu));
    };
    follow();
    connect(&document, &Document::modelChanged, this, follow);
    connect(&document, &Document::recipeChanged, this, follow);
    connect(this, &QComboBox::activated, this,
            [&document](int index) { document.setTargetCpu(static_cast<TargetCpu>(index)); });
}

} // namespace quantscope
