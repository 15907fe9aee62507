#include "engine/data/array_file.h"

#include "engine/base/error.h"
#include "engine/data/text/unicode.h"
#include "engine/tensor/tensor_ops.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <fstream>

namespace quantscope {
namespace {

constexpr std::string_view npyMagic = "\x93NUMPY";
constexpr std::string_view entrySuffix = ".npy";
constexpr std::size_t maxHeaderBytes = std::size_t{1} << 20U;

std::shared_ptr<zip_t> openArchive(const Path& path)
{
    int code = 0;
    zip_t* archive = zip_open(path.c_str(), ZIP_RDONLY, &code);
    if (archive == nullptr)
        throw badInput(shown(path), " is a damaged or truncated .npz file. Save or copy it again.");
    return {archive, zip_discard};
}

ArrayReader openEntry(const Path& path, const std::string& name)
{
    const std::string subject = concat("Array ", inQuotes(name), " in ", shown(path));
    const std::string entryName = concat(name, entrySuffix);
    const std::shared_ptr<zip_t> archive = openArchive(path);
    zip_stat_t status;
    zip_file_t* opened = zip_stat(archive.get(), entryName.c_str(), 0, &status) == 0
        ? zip_fopen(archive.get(), entryName.c_str(), 0)
        : nullptr;
    if (opened == nullptr)
        throw badInput(subject, " cannot be read: ", zip_strerror(archive.get()), '.');

    const std::shared_ptr<zip_file_t> entry(opened,
                                            [archive](zip_file_t* file) { zip_fclose(file); });
    const auto read = [entry, left = status.size](std::span<std::byte> buffer) mutable {
        const zip_int64_t count = zip_fread(entry.get(), buffer.data(), buffer.size());
        left -= std::max<zip_int64_t>(count, 0);
        // libzip compares the checksum only when asked to read past the end.
        std::byte beyond{};
        if (count < 0 || (left == 0 && zip_fread(entry.get(), &beyond, 1) < 0))
            throw badInput("it is damaged (", zip_file_strerror(entry.get()), ").");
        return static_cast<std::size_t>(count);
    };
    ArrayReader reader(read, status.size, subject);
    if (status.size > std::min<std::uint64_t>(status.comp_size, FileStamp::of(path).size))
        reader.limitInflation();
    else if (status.comp_method == ZIP_CM_STORE && status.encryption_method == ZIP_EM_NONE)
        reader.allowSkipping([entry, subject](std::uint64_t bytes) {
            if (zip_fseek(entry.get(), static_cast<zip_int64_t>(bytes), SEEK_CUR) != 0)
                throw badInput(subject, " is cut short.");
        });
    return reader;
}

std::shared_ptr<std::ifstream> openStream(const Path& path)
{
    auto stream = std::make_shared<std::ifstream>(path, std::ios::binary);
    if (!*stream)
        throw badInput("Cannot read ", shown(path), ": ", std::generic_category().message(errno),
                       '.');
    return stream;
}

ArrayReader openPlain(const Path& path)
{
    const std::shared_ptr<std::ifstream> stream = openStream(path);
    const auto read = [stream](std::span<std::byte> buffer) {
        stream->read(reinterpret_cast<char*>(buffer.data()), std::ssize(buffer));
        return static_cast<std::size_t>(stream->gcount());
    };
    ArrayReader reader(read, FileStamp::of(path).size, shown(path));
    reader.allowSkipping([stream](std::uint64_t bytes) {
        stream->seekg(static_cast<std::streamoff>(bytes), std::ios::cur);
    });
    return reader;
}

} // namespace

ArrayReader::ArrayReader(ByteSource source, std::uint64_t size, std::string subject)
    : m_source(std::move(source))
    , m_subject(std::move(subject))
{
    about(m_subject, [&] { readHeader(size); });
}

void ArrayReader::readHeader(std::uint64_t size)
{
    std::array<char, npyMagic.size() + 2> start{};
    readExactly(std::as_writable_bytes(std::span(start)));
    if (!std::string_view(start.data(), start.size()).starts_with(npyMagic))
        throw badInput("it is not a NumPy array.");

    std::uint32_t length = 0;
    const std::size_t lengthBytes = start[npyMagic.size()] == 1 ? 2 : 4;
    readExactly(std::as_writable_bytes(std::span(&length, 1)).first(lengthBytes));
    if (length > maxHeaderBytes)
        throw badInput("its .npy header is damaged.");
    std::string dictionary(length, ' ');
    readExactly(std::as_writable_bytes(std::span(dictionary)));
    m_header = parseNpyHeader(dictionary);

    Shape stored = shape();
    if (dtype() == DType::String) {
        if (m_header.fortranOrder)
            throw badInput("it is text in Fortran order. Save it through np.ascontiguousarray.");
        stored.push_back(static_cast<std::int64_t>(m_header.textBytes));
    }
    const std::uint64_t needed = start.size() + lengthBytes + length
        + storageBytes(dtype() == DType::String ? DType::UInt8 : dtype(), elementCount(stored));
    if (size < needed) {
        throw badInput("it is cut short: ", nameOf(dtype()), ' ', toString(shape()), " needs ",
                       needed, " bytes, and there are ", size, '.');
    }
}

void ArrayReader::requireWithinLimit(const Shape& part) const
{
    // A text takes the room of several numbers even when it is empty.
    const std::size_t weight =
        dtype() == DType::String ? (m_header.textBytes + sizeof(std::string)) / sizeof(float) : 1;
    const std::size_t column = m_header.fortranOrder && !part.empty() ? shape().front() : 0;
    if (m_isInflated && std::max(elementCount(part), column) > mostValuesAtOnce / weight)
        throw badInput(m_subject, " inflates to the shape ", toString(shape()),
                       ", and the limit for one batch from a compressed array is ",
                       mostValuesAtOnce / weight,
                       " values. If it is meant to be so large, save it with np.savez.");
}

void ArrayReader::readExactly(std::span<std::byte> buffer)
{
    while (!buffer.empty()) {
        const std::size_t count = m_source(buffer);
        if (count == 0)
            throw badInput("it is cut short.");
        buffer = buffer.subspan(count);
    }
}

Tensor ArrayReader::readTexts(Shape shape)
{
    std::vector<std::string> texts;
    std::string stored(m_header.textBytes, '\0');
    for (std::size_t left = elementCount(shape); left > 0; --left) {
        readExactly(std::as_writable_bytes(std::span(stored)));
        std::string& text =
            texts.emplace_back(m_header.isUtf32 ? fromUtf32(stored, m_header.bigEndian) : stored);
        text.erase(text.find_last_not_of('\0') + 1);
    }
    return Tensor::ofTexts(std::move(shape), std::move(texts));
}

Tensor ArrayReader::readElements(Shape shape)
{
    if (dtype() == DType::String)
        return about(m_subject, [&] { return readTexts(std::move(shape)); });
    Tensor tensor = Tensor::allocate(dtype(), std::move(shape));
    const std::span<std::byte> bytes = tensor.writable<std::byte>();
    about(m_subject, [&] { readExactly(bytes); });
    toNativeOrder(tensor);
    return tensor;
}

void ArrayReader::toNativeOrder(Tensor& tensor) const
{
    const std::span<std::byte> bytes = tensor.writable<std::byte>();
    const std::size_t width = bitWidth(dtype()) / 8;
    for (std::size_t i = 0; m_header.bigEndian && i < bytes.size(); i += width)
        std::ranges::reverse(bytes.subspan(i, width));
}

void ArrayReader::allowRereading(std::function<ArrayReader()> reopen, std::size_t bytes)
{
    m_reopen = std::move(reopen);
    m_windowBytes = bytes;
}

Tensor ArrayReader::readSpreadRows(std::size_t first, std::size_t count)
{
    const std::size_t width = bitWidth(dtype()) / 8;
    Shape reversed(shape().rbegin(), shape().rend());
    // Each column holds one element of every row.
    std::vector<std::byte> column(static_cast<std::size_t>(reversed.back()) * width);
    reversed.back() = static_cast<std::int64_t>(count);
    Tensor kept = Tensor::allocate(dtype(), reversed);
    const std::span<std::byte> bytes = kept.writable<std::byte>();
    for (std::size_t offset = 0; offset < bytes.size(); offset += count * width) {
        about(m_subject, [&] { readExactly(column); });
        std::ranges::copy(std::span(column).subspan(first * width, count * width), &bytes[offset]);
    }
    toNativeOrder(kept);
    return transpose(kept);
}

Tensor ArrayReader::readAll()
{
    requireWithinLimit(shape());
    if (m_header.fortranOrder)
        return transpose(readElements({shape().rbegin(), shape().rend()}));
    return readElements(shape());
}

Tensor ArrayReader::readRows(std::size_t count)
{
    if (shape().empty() || m_nextRow + count > static_cast<std::size_t>(shape()[0]))
        throw badInput(m_subject, " has fewer rows than when it was opened.");
    Shape part = shape();
    part[0] = static_cast<std::int64_t>(count);
    requireWithinLimit(part);
    m_nextRow += count;
    if (m_header.fortranOrder && count > 0) {
        const std::size_t first = m_nextRow - count;
        if (m_nextRow > m_windowEnd) {
            const std::size_t rowBytes =
                storageBytes(dtype(), elementCount({shape().begin() + 1, shape().end()}));
            const std::size_t left = static_cast<std::size_t>(shape()[0]) - first;
            const std::size_t rows = m_reopen
                ? std::clamp(m_windowBytes / std::max<std::size_t>(rowBytes, 1), count, left)
                : left;
            if (m_windowEnd > 0)
                m_source = m_reopen().m_source;
            m_window = readSpreadRows(first, rows);
            m_windowEnd = first + rows;
        }
        return m_window.rows(first + static_cast<std::size_t>(m_window.shape()[0]) - m_windowEnd,
                             count);
    }
    return readElements(std::move(part));
}

void ArrayReader::skipTo(std::size_t place)
{
    if (m_header.fortranOrder) {
        m_nextRow = place;
    } else if (m_skip && dtype() != DType::String && place > m_nextRow) {
        m_skip((place - m_nextRow)
               * storageBytes(dtype(), elementCount({shape().begin() + 1, shape().end()})));
        m_nextRow = place;
    }
    while (m_nextRow < place)
        std::ignore = readRows(1);
}

ArrayFile::ArrayFile(Path path)
    : m_path(std::move(path))
{
    if (FileStamp::of(m_path).size == 0)
        throw badInput(shown(m_path), " is empty.");
    std::string start(npyMagic.size(), ' ');
    openStream(m_path)->read(start.data(), std::ssize(start));
    m_isArchive = start.starts_with("PK");
    if (!m_isArchive) {
        if (start != npyMagic)
            throw badInput(shown(m_path), " is not a NumPy .npy or .npz file.");
        m_names.emplace_back();
        return;
    }
    const std::shared_ptr<zip_t> archive = openArchive(m_path);
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
        const char* stored = zip_get_name(archive.get(), i, 0);
        const std::string_view name = stored == nullptr ? "" : stored;
        if (name.ends_with(entrySuffix))
            m_names.emplace_back(name.substr(0, name.size() - entrySuffix.size()));
    }
    if (m_names.empty())
        throw badInput(shown(m_path), " is a zip archive that holds no NumPy arrays.");
}

bool ArrayFile::contains(const std::string& name) const
{
    return std::ranges::find(m_names, name) != m_names.end();
}

ArrayReader ArrayFile::open(const std::string& name) const
{
    const auto start = [name, path = m_path, isArchive = m_isArchive] {
        return isArchive ? openEntry(path, name) : openPlain(path);
    };
    ArrayReader reader = start();
    reader.allowRereading(start);
    return reader;
}

} // namespace quantscope
