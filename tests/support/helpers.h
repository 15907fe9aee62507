#pragma once

#include "engine/base/error.h"
#include "engine/base/input_file.h"

#include <QFile>
#include <QTemporaryDir>
#include <QTest>

#include <random>

namespace quantscope::test {

/// The message of the Error that `action` throws; empty if it throws none.
template <typename Action>
QString errorOf(const Action& action)
{
    try {
        static_cast<void>(action());
    } catch (const Error& error) {
        return QString::fromUtf8(error.what());
    }
    return {};
}

/// The value; a test that meets none ends there.
template <typename T>
const T& present(const std::optional<T>& optional)
{
    if (!optional)
        throw failure("A value that the test needs is missing.");
    return *optional;
}

inline std::vector<float> gaussian(std::size_t count, unsigned seed = 1)
{
    std::mt19937 generator(seed);
    std::normal_distribution<float> distribution;
    std::vector<float> values(count);
    for (float& value : values)
        value = distribution(generator);
    return values;
}

inline Path sourceFile(const char* relative)
{
    return Path(SOURCE_FOLDER) / relative;
}

inline QByteArray contentOf(const Path& path)
{
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

/// A temporary folder that goes when the test ends.
class Scratch {
public:
    [[nodiscard]] Path operator/(const Path& name) const
    {
        return Path(m_folder.path().toStdString()) / name;
    }
    [[nodiscard]] QStringList entries() const
    {
        return QDir(m_folder.path())
            .entryList(QDir::AllEntries | QDir::Hidden | QDir::NoDotAndDotDot);
    }

private:
    QTemporaryDir m_folder;
};

} // namespace quantscope::test

#define VERIFY_CONTAINS(text, part) QVERIFY2(QString(text).contains(part), qPrintable(text))
#define VERIFY_NEAR(actual, expected, tolerance)             \
    QVERIFY2(std::abs((actual) - (expected)) <= (tolerance), \
             quantscope::concat(actual, " is not near ", expected).c_str())
