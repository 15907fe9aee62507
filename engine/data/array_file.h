#pragma once

#include "engine/base/input_file.h"
#include "engine/data/npy_header.h"

#include <functional>

namespace quantscope {

/// The most values that one batch of inputs is given from nothing: as noise, or by inflating an
/// array that takes little room on disk.
constexpr std::size_t mostValuesAtOnce = std::size_t{1} << 26U;

/// Reads one NumPy array from front to back, holding only the rows asked for.
class ArrayReader {
public:
    /// Fills as much of the buffer as it can and returns the count; 0 at the end.
    using ByteSource = std::function<std::size_t(std::span<std::byte>)>;

    static constexpr std::size_t defaultWindowBytes = std::size_t{256} << 20U;

    /// Reads the header of `size` bytes in .npy form. Messages call the array `subject`.
    ArrayReader(ByteSource source, std::uint64_t size, std::string subject);

    /// The rows of a Fortran-order array are spread over all of it. Given a way to start over, it
    /// is read once for each `bytes` of rows, and otherwise held whole.
    void allowRereading(std::function<ArrayReader()> reopen,
                        std::size_t bytes = defaultWindowBytes);

    /// Moves on by so many bytes without reading them.
    using ByteSkipper = std::function<void(std::uint64_t)>;
    void allowSkipping(ByteSkipper skip) { m_skip = std::move(skip); }

    /// For a compressed array: refuses to give more than `mostValuesAtOnce` in one read.
    void limitInflation() { m_isInflated = true; }

    [[nodiscard]] DType dtype() const { return m_header.dtype; }
    [[nodiscard]] const Shape& shape() const { return m_header.shape; }
    [[nodiscard]] const std::string& subject() const { return m_subject; }

    /// The next `count` slices of the first axis, in row-major order and native byte order.
    [[nodiscard]] Tensor readRows(std::size_t count);

    /// Passes over the rows before the one at `place`, which must not have been read yet.
    void skipTo(std::size_t place);

    /// The whole array, from a reader that has not been read from.
    [[nodiscard]] Tensor readAll();

private:
    void readHeader(std::uint64_t size);
    void requireWithinLimit(const Shape& part) const;
    void readExactly(std::span<std::byte> buffer);
    Tensor readElements(Shape shape);
    Tensor readTexts(Shape shape);
    void toNativeOrder(Tensor& tensor) const;
    Tensor readSpreadRows(std::size_t first, std::size_t count);

    ByteSource m_source;
    ByteSkipper m_skip;
    std::string m_subject;
    NpyHeader m_header;
    std::size_t m_nextRow = 0;
    std::function<ArrayReader()> m_reopen;
    std::size_t m_windowBytes = 0;
    Tensor m_window; ///< Of a Fortran-order array: the rows before `m_windowEnd`.
    std::size_t m_windowEnd = 0;
    bool m_isInflated = false;
};

/// A .npy or .npz file, told apart by content.
class ArrayFile {
public:
    explicit ArrayFile(Path path);

    [[nodiscard]] bool isArchive() const { return m_isArchive; }

    /// In stored order. A .npy file has one array, whose name is empty.
    [[nodiscard]] const std::vector<std::string>& names() const { return m_names; }
    [[nodiscard]] bool contains(const std::string& name) const;

    /// Readers are independent of each other and may outlive this object.
    [[nodiscard]] ArrayReader open(const std::string& name) const;

private:
    Path m_path;
    bool m_isArchive = false;
    std::vector<std::string> m_names;
};

} // namespace quantscope
