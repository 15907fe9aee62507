#include "engine/metrics/word_errors.h"

#include <QTest>

using namespace quantscope;

class TestWordErrors : public QObject {
    Q_OBJECT
private slots:
    void wordsAreThoseOfPython()
    {
        // These are from re.findall(r"\w+", text.lower()).
        const std::vector<std::string> expected{"it", "s", "ünï_2", "οδος", "你好", "x²", "𐐨"};
        QCOMPARE(wordsOf(" It's ÜNÏ_2—ΟΔΟΣ, 你好。x²🙂𐐀"), expected);
    }

    void editsAreCountedAndMarked_data()
    {
        QTest::addColumn<QString>("expected");
        QTest::addColumn<QString>("got");
        QTest::addColumn<int>("errors");

        QTest::newRow("case and punctuation") << "Hello, you." << "hello you" << 0;
        QTest::newRow("replaced") << "a [b], c" << "a [x] c" << 1;
        QTest::newRow("removed and added") << "[a] b c d" << "b c d [e]" << 2;
        QTest::newRow("one becomes two") << "the [nobody] came" << "the [no] [body] came" << 2;
        QTest::newRow("nothing expected") << "" << "[a] [b]" << 2;
        QTest::newRow("nothing got") << "[a] [b]" << "..." << 2;
    }

    void editsAreCountedAndMarked()
    {
        QFETCH(const QString, expected);
        QFETCH(const QString, got);
        QFETCH(const int, errors);

        const auto bare = [](QString text) { return text.remove('[').remove(']').toStdString(); };
        QCOMPARE(WordErrorCount::of(bare(expected), bare(got)).errors, errors);
        const TextPair texts = pairTexts({}, bare(expected), bare(got));
        QCOMPARE(texts.textOf(0, "[", "]"), expected.toStdString());
        QCOMPARE(texts.textOf(1, "[", "]"), got.toStdString());
    }

    void onlyWholeRecordingsMeetTheirTranscripts_data()
    {
        // Each window is a digit. Those up to 2 are of one recording, and the others of another.
        // A bar starts a new tally, which is then merged into the first.
        QTest::addColumn<QString>("windows");
        QTest::addColumn<int>("recordings");

        QTest::newRow("all") << "012345" << 2;
        QTest::newRow("each alone") << "0|1|2|3|4|5" << 2;
        QTest::newRow("cut inside both") << "0|1234|5" << 2;
        QTest::newRow("no start") << "12345" << 1;
        QTest::newRow("no middle") << "02|345" << 1;
        QTest::newRow("no end") << "01|345" << 1;
        QTest::newRow("the start of one and the end of another") << "0|45" << 0;
    }

    void onlyWholeRecordingsMeetTheirTranscripts()
    {
        QFETCH(const QString, windows);
        QFETCH(const int, recordings);

        WordErrorTally total;
        for (const QString& part : windows.split('|')) {
            WordErrorTally tally;
            for (const QChar digit : part) {
                const std::size_t number = digit.digitValue();
                const std::size_t window = number % 3;
                const std::string word(1, "abc"[window]);
                tally.add({.transcripts = {window == 0 ? "A b c." : ""},
                           .continuesRecording = window > 0,
                           .windowsToFollow = 2 - window,
                           .recording = number / 3},
                          word, window == 1 ? "x" : word);
            }
            total.merge(tally);
        }
        QCOMPARE(total.againstFloat().words, windows.size() - windows.count('|'));
        QCOMPARE(total.againstFloat().errors, windows.count('1') + windows.count('4'));
        const auto [before, after] =
            total.againstTranscripts().value_or(FloatAndQuantized<WordErrorCount>());
        QCOMPARE(before.words, 3 * recordings);
        QCOMPARE(before.errors, 0);
        QCOMPARE(after.errors, recordings);
    }
};

QTEST_APPLESS_MAIN(TestWordErrors)
#include "tst_word_errors.moc"
