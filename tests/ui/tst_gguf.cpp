// GGUF files in the window. Their figures are checked in tests/interop. The fixture is what
// save_gguf() and save_text() of tests/interop/llama.py write, at widths of 64 and 96.
#include "engine/gguf/gguf_file.h"
#include "tests/ui/window_driver.h"

using namespace quantscope;
using namespace quantscope::test;

namespace {

Path fixture(const char* name)
{
    return sourceFile("tests/fixtures/gguf") / name;
}

} // namespace

class TestGguf : public QObject {
    Q_OBJECT
private slots:
    void init() { becomeNewUser(); }

    void cardsCompareTypesWithTheirTrueBits()
    {
        WindowDriver user;
        user.drop({fixture("model.gguf")});
        QCOMPARE(user.takeMessages(), QStringList());
        QCOMPARE(user.find<QComboBox>("target")->currentText(), "llama.cpp");
        VERIFY_CONTAINS(user.text("card0/weightFigures"), "4.50 bit"); // 18 bytes for 32 values
        VERIFY_CONTAINS(user.text("card1/weightFigures"), "8.50 bit");
        QVERIFY(user.plot(Topic::Scales).plot().series.size() > 1);
        user.choose("card0/weights/format", "q4_k");
        VERIFY_CONTAINS(user.text("card0/weightFigures"), "as q5_0");
        user.document().open(sample("model.onnx"));
        user.settle();
        QCOMPARE(user.find<QComboBox>("card0/weights/format")->currentText(), "int8");
        QCOMPARE(user.takeMessages(), QStringList());
    }

    void aRecipeIsMeasuredExportedAndAudited()
    {
        const Scratch folder;
        WindowDriver user;
        user.drop({fixture("model.gguf"), fixture("text.txt")});
        user.trigger("card0/applyToAll");
        VERIFY_CONTAINS(user.text("taskFigure"), "KL ");
        for (const char* page :
             {"showTensors", "showGraph", "showOverview", "showSweep", "showAnswers", "showRuns"})
            user.trigger(page);
        VERIFY_CONTAINS(user.exportTo(folder / "out.gguf"), "llama.cpp");
        QVERIFY(GgufFile(folder / "out.gguf").find("blk.0.ffn_up.weight")->format() == Format::Q40);
        saveProject(user.document().workspace(), {user.document().recipe()}, folder / "work.qscope",
                    true);
        QCOMPARE(user.takeMessages(), QStringList());

        WindowDriver other;
        other.drop({folder / "work.qscope"});
        QVERIFY(other.document().recipe().weights == schemeOf(Format::Q40));
        other.drop({folder / "out.gguf"});
        QCOMPARE(other.cell(0, 2, "quantizedLayers"), "q4_0");
        other.press("addFloatModel");
        other.giveFile(fixture("model.gguf"));
        QVERIFY(other.document().audited().audit->unmatched().empty());
        QCOMPARE(other.takeMessages(), QStringList());
    }
};

QTEST_MAIN(TestGguf)
#include "tst_gguf.moc"
