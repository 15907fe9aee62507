#include "engine/data/array_file.h"
#include "engine/tensor/tensor_ops.h"
#include "tests/support/helpers.h"

using namespace quantscope;
using namespace quantscope::test;

namespace {

/// A reader of int8 [5, 2] in Fortran order, whose row `r` is {r, 10 + r}.
ArrayReader fortranArray()
{
    const std::string header = "{'descr': '|i1', 'fortran_order': True, 'shape': (5, 2)}\n";
    std::string bytes =
        concat("\x93NUMPY\x01", '\0', static_cast<char>(header.size()), '\0', header);
    for (const int value : {0, 1, 2, 3, 4, 10, 11, 12, 13, 14})
        bytes += static_cast<char>(value);
    const auto read = [left = bytes](std::span<std::byte> buffer) mutable {
        const std::size_t count = left.copy(reinterpret_cast<char*>(buffer.data()), buffer.size());
        left.erase(0, count);
        return count;
    };
    return {read, bytes.size(), "The array"};
}

} // namespace

class TestArrayFile : public QObject {
    Q_OBJECT
private slots:
    void fortranOrderIsReadAWindowAtATime()
    {
        int restarts = 0;
        ArrayReader reader = fortranArray();
        reader.allowRereading(
            [&restarts] {
                ++restarts;
                return fortranArray();
            },
            4);
        QCOMPARE(toVector<int>(reader.readRows(1)), (std::vector{0, 10}));
        QCOMPARE(toVector<int>(reader.readRows(1)), (std::vector{1, 11}));
        QCOMPARE(restarts, 0);
        QCOMPARE(toVector<int>(reader.readRows(3)), (std::vector{2, 12, 3, 13, 4, 14}));
        QCOMPARE(restarts, 1);
    }
};

QTEST_APPLESS_MAIN(TestArrayFile)
#include "tst_array_file.moc"
