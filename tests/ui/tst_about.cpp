// Help > About.
#include "engine/workspace/about.h"
#include "tests/ui/window_driver.h"

#include <QClipboard>

using namespace quantscope;
using namespace quantscope::test;

class TestAbout : public QObject {
    Q_OBJECT
private slots:
    void init() { becomeNewUser(); }

    void namesTheProductItsLibrariesAndTheDevices()
    {
        WindowDriver user;
        user.trigger("about");
        const auto* label = user.find<QLabel>("aboutDialog/versions");
        QVERIFY(label->isVisible());
        const QStringList lines = label->text().split('\n');
        QCOMPARE(lines.front(), "QuantScope " + QString::fromStdString(productVersion()));
        const QString text = label->text().simplified();
        for (const char* part : {"ONNX Runtime 1.", "ONNX 1.", "Qt 6.", "QCustomPlot 2.",
                                 "Devices: cpu CPU", " cuda ", " reference "})
            QVERIFY2(text.contains(part), part);
    }

    void copiesTheVersions()
    {
        WindowDriver user;
        user.trigger("about");
        user.press("copyVersions");
        QCOMPARE(QApplication::clipboard()->text(), user.find<QLabel>("versions")->text());
    }
};

QTEST_MAIN(TestAbout)
#include "tst_about.moc"
