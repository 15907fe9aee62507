#include "tests/fuzz/parsers.h"
#include "tests/support/helpers.h"

using namespace quantscope;
using namespace quantscope::test;

namespace {

/// A few bytes replaced, removed, repeated or cut off.
std::string mutated(std::string bytes, std::mt19937& generator)
{
    for (unsigned edits = 1 + (generator() % 3); edits > 0 && !bytes.empty(); --edits) {
        const std::size_t at = generator() % bytes.size();
        const unsigned kind = generator() % 8;
        if (kind < 3)
            bytes[at] = bytes[generator() % bytes.size()];
        else if (kind < 5)
            bytes[at] = static_cast<char>(generator());
        else if (kind == 5)
            bytes.insert(at, bytes.substr(generator() % bytes.size(), generator() % 12));
        else
            bytes.erase(at, kind == 6 ? generator() % 4 : bytes.size());
    }
    return bytes;
}

} // namespace

class TestParsers : public QObject {
    Q_OBJECT
private slots:
    void damagedInputIsReadOrRefused_data()
    {
        QTest::addColumn<QString>("seed");
        for (const QFileInfo& file :
             QDir(SOURCE_FOLDER "/tests/fuzz/seeds").entryInfoList(QDir::Files))
            QTest::newRow(qPrintable(file.fileName())) << file.filePath();
    }

    void damagedInputIsReadOrRefused()
    {
        QFETCH(const QString, seed);
        // A seed's name starts with its parser's.
        const auto* parser = std::ranges::find_if(fuzz::parsers, [&](const fuzz::Parser& each) {
            return QFileInfo(seed).fileName().startsWith(each.name);
        });
        const std::string original = contentOf(seed.toStdString()).toStdString();
        QVERIFY(parser != fuzz::parsers.end() && fuzz::accepts(*parser, original));
        std::mt19937 generator(1);
        int refused = 0;
        for (int i = 0; i < 3000; ++i)
            refused += fuzz::accepts(*parser, mutated(original, generator)) ? 0 : 1;
        QVERIFY(refused > 100);
    }
};

QTEST_APPLESS_MAIN(TestParsers)
#include "tst_parsers.moc"
