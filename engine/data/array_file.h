#pragma once

#include "engine/base/input_file.h"
#include "engine/data/npy_header.h"

#include <functional>
#include <optional>

namespace quantscope {

/// Reads one NumPy array from front to back, holding only the rows asked for.
class ArrayReader {
public:
    /// Fills as much of the buffer as it can and returns the count; 0 at the end.
    using ByteSource = std::function<std::size_t(std::span<std::byte>)>;

    /// Reads the header of `size` bytes in .npy form. Messages call the array `subject`.
    ArrayReader(ByteSource source, std::uint64_t size, std::string subject);

    [[nodiscard]] DType dtype() const { return m_header.dtype; }
    [[nodiscard]] const Shape& shape() const { return m_header.shape; }
    [[nodiscard]] const std::string& subject() const { return m_subject; }

    /// The next `count` slices of the first axis, in row-major order and native byte order.
    [[nodiscard]] Tensor readRows(std::size_t count);

    /// The whole array, from a reader that has not been read from.
    [[nodiscard]] Tensor readAll();

private:
    void readHeader(std::uint64_t size);
    void readExactly(std::span<std::byte> buffer);
    Tensor readElements(Shape shape);

    ByteSource m_source;
    std::string m_subject;
    NpyHeader m_header;
    std::size_t m_nextRow = 0;
    std::optional<Tensor> m_whole; ///< Rows of a Fortran-order array are spread over the file.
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
