#include "engine/base/staged_output.h"
#include "tests/support/helpers.h"

using namespace quantscope;
using namespace quantscope::test;

class TestBase : public QObject {
    Q_OBJECT
private slots:
    void aFileAppearsOnlyWhenCommitted()
    {
        const Scratch folder;
        writeWholeFile(folder / "a", "old");
        {
            StagedOutput output(folder / "a");
            output.writeWithCompanion(
                [](std::ostream& stream) { stream << "data"; },
                [](std::ostream& stream, const std::string& /*name*/) { stream << "new"; });
            QCOMPARE(contentOf(folder / "a"), "old");
            QCOMPARE(contentOf(output.stagedPath()), "new");
            output.commit();
            QCOMPARE(output.bytesWritten(), 7U);
        }
        QCOMPARE(folder.entries(), (QStringList{"a", "a.data"}));
        QCOMPARE(contentOf(folder / "a"), "new");
    }

    void aFailedWriteLeavesNothing()
    {
        const Scratch folder;
        const auto write = [&] {
            StagedOutput(folder / "a").write([](std::ostream& stream) {
                stream.setstate(std::ios::badbit);
            });
        };
        VERIFY_CONTAINS(errorOf(write), "Cannot write");
        QCOMPARE(folder.entries(), QStringList());
    }

    void aCompanionMayNotReplaceAnInput()
    {
        const Scratch folder;
        writeWholeFile(folder / "a.data", "weights");
        StagedOutput output(folder / "a", {folder / "a.data"});
        output.writeWithCompanion(
            [](std::ostream& stream) { stream << "codes"; },
            [](std::ostream& stream, const std::string& name) { stream << name; });
        output.commit();
        QCOMPARE(contentOf(folder / "a.data"), "weights");
        QCOMPARE(contentOf(folder / "a"), "a.2.data");
        QCOMPARE(contentOf(folder / "a.2.data"), "codes");
    }

    void aFileRewrittenInPlaceIsNoticed()
    {
        const Scratch folder;
        writeWholeFile(folder / "a", "0123456789");
        const FileStamp stamp = FileStamp::of(folder / "a");
        QCOMPARE(errorOf([&] { stamp.requireUnchanged(); }), "");
        std::filesystem::resize_file(folder / "a", 4);
        VERIFY_CONTAINS(errorOf([&] { stamp.requireUnchanged(); }), "changed");
    }

    void sizesAreSpelledInPowersOfAThousand()
    {
        QCOMPARE(formatBytes(999), "999 B");
        QCOMPARE(formatBytes(13'640'000), "13.6 MB");
        QCOMPARE(formatBytes(999'700), "1.0 MB");
    }

    void sizesAreReadWithTheirUnits()
    {
        QCOMPARE(parseBytes("1500"), 1500U);
        QCOMPARE(parseBytes("2MB"), 2'000'000U);
        QCOMPARE(parseBytes(" 1.5 kib "), 1536U);
        for (const char* text : {"", "MB", "-2MB", "2 megs", "1,5MB", "0"})
            VERIFY_CONTAINS(errorOf([text] { return parseBytes(text); }), "is not a size");
    }

    void nearNamesComeBestFirst()
    {
        const std::vector<std::string> names{"/head/fc", "/stem/Conv", "/block1/Conv"};
        QCOMPARE(nearestNames("blok1", names).front(), "/block1/Conv");
        QCOMPARE(nearestNames("*HEAD*", names).front(), "/head/fc");
    }
};

QTEST_APPLESS_MAIN(TestBase)
#include "tst_base.moc"
