#include "engine/data/array_writer.h"

#include "engine/base/error.h"

#include <zip.h>

#include <array>
#include <ostream>

namespace quantscope {
namespace {

/// The least date that a zip file holds, 1 January 1980, as MS-DOS spells it.
constexpr zip_uint16_t firstDate = 0x21;

std::string npyHeader(const Tensor& tensor)
{
    const std::string_view type = nameOf(tensor.dtype());
    std::string lengths;
    for (const std::int64_t length : tensor.shape())
        lengths += concat(length, ", ");
    // "float32", "int8" and "uint8" start with NumPy's letters for their kinds.
    std::string text = concat("{'descr': '<", type.front(), bitWidth(tensor.dtype()) / 8,
                              "', 'fortran_order': False, 'shape': (", lengths, ")}");
    constexpr std::size_t prefix = 10;
    text.append(63 - ((prefix + text.size()) % 64), ' ').push_back('\n');
    return concat("\x93NUMPY\x01", '\0', static_cast<char>(text.size() % 256),
                  static_cast<char>(text.size() / 256), text);
}

void require(bool succeeded)
{
    if (!succeeded)
        throw failure("The .npz file could not be put together; memory may have run out.");
}

void addArray(zip_t* archive, const std::string& name, std::string& header, const Tensor& tensor)
{
    // libzip only reads the fragments.
    std::array<zip_buffer_fragment_t, 2> fragments{
        {{reinterpret_cast<zip_uint8_t*>(header.data()), header.size()},
         {const_cast<zip_uint8_t*>(tensor.values<zip_uint8_t>().data()), tensor.byteSize()}}};
    zip_source_t* source =
        zip_source_buffer_fragment(archive, fragments.data(), fragments.size(), 0);
    const zip_int64_t entry =
        source != nullptr ? zip_file_add(archive, (name + ".npy").c_str(), source, 0) : -1;
    if (entry < 0)
        zip_source_free(source);
    require(entry >= 0 && zip_set_file_compression(archive, entry, ZIP_CM_STORE, 0) == 0
            && zip_file_set_dostime(archive, entry, 0, firstDate, 0) == 0);
}

} // namespace

void writeNpz(const std::vector<NamedTensor>& arrays, StagedOutput& output)
{
    const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> memory(
        zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
    require(memory != nullptr);
    std::vector<std::string> headers(arrays.size());
    std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
        zip_open_from_source(memory.get(), ZIP_TRUNCATE, nullptr), zip_discard);
    require(archive != nullptr);
    zip_source_keep(memory.get()); // The archive has taken one reference over.
    for (std::size_t i = 0; i < arrays.size(); ++i)
        addArray(archive.get(), arrays[i].name, headers[i] = npyHeader(arrays[i].tensor),
                 arrays[i].tensor);
    require(zip_close(archive.get()) == 0);
    static_cast<void>(archive.release()); // NOLINT(bugprone-unused-return-value): closing freed it.

    require(zip_source_open(memory.get()) == 0);
    output.write([&](std::ostream& stream) {
        std::vector<char> buffer(std::size_t{1} << 20U);
        for (zip_int64_t count = 1; count > 0; stream.write(buffer.data(), count)) {
            count = zip_source_read(memory.get(), buffer.data(), buffer.size());
            require(count >= 0);
        }
    });
}

} // namespace quantscope
