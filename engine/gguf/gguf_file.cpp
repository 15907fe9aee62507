#include "engine/gguf/gguf_file.h"

#include "engine/base/error.h"
#include "engine/gguf/blocks.h"
#include "engine/gguf/ggml_library.h"

#include <ggml-cpp.h>
#include <iomanip>

namespace quantscope {
namespace {

/// Of a name such as model-00002-of-00003.gguf.
struct ShardName {
    Path start;
    std::int64_t count = 1;

    [[nodiscard]] Path path(std::int64_t number) const
    {
        return concat(start.string(), std::setfill('0'), '-', std::setw(5), number, "-of-",
                      std::setw(5), count, ".gguf");
    }
};

std::optional<ShardName> shardNameOf(const Path& path)
{
    constexpr std::string_view ending = "-00001-of-00003.gguf";
    const std::string text = path.string();
    if (text.size() < ending.size())
        return std::nullopt;
    const std::string_view own = std::string_view(text).substr(text.size() - ending.size());
    const ShardName name{text.substr(0, text.size() - ending.size()),
                         parseInteger(own.substr(10, 5)).value_or(0)};
    return name.path(parseInteger(own.substr(1, 5)).value_or(0)) == path ? std::optional(name)
                                                                         : std::nullopt;
}

std::optional<double> numberIn(const gguf_context* metadata, const std::string& key)
{
    const std::int64_t id = gguf_find_key(metadata, key.c_str());
    switch (id < 0 ? GGUF_TYPE_COUNT : gguf_get_kv_type(metadata, id)) {
    case GGUF_TYPE_UINT16:
        return gguf_get_val_u16(metadata, id);
    case GGUF_TYPE_UINT32:
        return gguf_get_val_u32(metadata, id);
    case GGUF_TYPE_INT32:
        return gguf_get_val_i32(metadata, id);
    case GGUF_TYPE_UINT64:
        return static_cast<double>(gguf_get_val_u64(metadata, id));
    case GGUF_TYPE_FLOAT32:
        return gguf_get_val_f32(metadata, id);
    default:
        return std::nullopt;
    }
}

} // namespace

bool isGgufPath(const Path& path)
{
    return lowerCase(path.extension().string()) == ".gguf";
}

Path firstShardOf(const Path& path)
{
    const std::optional<ShardName> name = shardNameOf(path);
    return name ? name->path(1) : path;
}

Format GgufTensor::format() const
{
    return formatOfGgml(static_cast<ggml_type>(type));
}

bool GgufTensor::isFloat() const
{
    return type == GGML_TYPE_F32 || type == GGML_TYPE_F16 || type == GGML_TYPE_BF16;
}

QuantizedTensor GgufTensor::blocks() const
{
    Shape rows = shape;
    rows.back() =
        static_cast<std::int64_t>(ggml_row_size(static_cast<ggml_type>(type), shape.back()));
    return {bytes.reshaped(rows), {.format = format()}};
}

Tensor GgufTensor::values() const
{
    if (isQuantized())
        return decodeBlocks(blocks());
    if (!isFloat())
        throw badInput("The tensor ", inQuotes(name), " is of the type ",
                       ggml_type_name(static_cast<ggml_type>(type)), ", which holds no weights.");
    const DType half = type == GGML_TYPE_F16 ? DType::Float16 : DType::BFloat16;
    return Tensor::view(type == GGML_TYPE_F32 ? DType::Float32 : half, shape, bytes.data(),
                        bytes.owner());
}

GgufFile::GgufFile(const Path& path)
{
    static_cast<void>(FileStamp::of(path));
    m_metadata = readShard(firstShardOf(path));
    const double count = numberIn(metadata(), "split.count").value_or(1);
    if (count <= 1)
        return;
    const std::optional<ShardName> name = shardNameOf(path);
    if (!name || static_cast<double>(name->count) != count)
        throw badInput(
            shown(path), " is one of ", count,
            " shards, but is not named so. Their names end as in '-00001-of-00002.gguf'.");
    for (std::int64_t number = 2; number <= name->count; ++number)
        readShard(name->path(number));
    const auto held = static_cast<double>(m_tensors.size());
    if (const double due = numberIn(metadata(), "split.tensors.count").value_or(held); due != held)
        throw badInput("The shards of ", shown(path), " hold ", held, " tensors, where ", due,
                       " are due. Download them again.");
}

std::shared_ptr<gguf_context> GgufFile::readShard(const Path& path)
{
    const auto file = std::make_shared<const MappedFile>(path);
    if (!file->text().starts_with(GGUF_MAGIC))
        throw badInput(shown(path),
                       file->text().starts_with("version https://git-lfs")
                           ? " is a Git LFS pointer. Download the file that it stands for."
                           : " is no GGUF file: it does not start as one.");
    listenToGgml();
    ggml_context* described = nullptr;
    const std::shared_ptr<gguf_context> header(
        about(shown(path), [&] { return gguf_init_from_file(path.c_str(), {true, &described}); }),
        gguf_free);
    if (!header)
        throw badInput(shown(path), " is damaged or cut short, or is newer than ggml ",
                       ggml_version(), ": ", ggmlComplaint(), '.');
    const ggml_context_ptr owner(described);
    const std::size_t start = gguf_get_data_offset(header.get());
    std::int64_t id = 0;
    for (ggml_tensor* each = ggml_get_first_tensor(described); each != nullptr;
         each = ggml_get_next_tensor(described, each), ++id) {
        const std::size_t offset = gguf_get_tensor_offset(header.get(), id);
        const std::size_t size = ggml_nbytes(each);
        const std::size_t all = file->bytes().size();
        if (start > all || offset > all - start || size > all - start - offset)
            throw badInput(shown(path), " is cut short: it ends before the tensor ",
                           inQuotes(each->name), " does. Download it again.");
        if (!m_places.emplace(each->name, m_tensors.size()).second)
            throw badInput(shown(path), " repeats the tensor ", inQuotes(each->name), '.');
        const std::span lengths(each->ne, ggml_n_dims(each));
        m_tensors.push_back({each->name, Shape(lengths.rbegin(), lengths.rend()), each->type,
                             Tensor::view(DType::UInt8, {static_cast<std::int64_t>(size)},
                                          file->bytes().subspan(start + offset).data(), file)});
    }
    m_stamps.push_back(file->stamp());
    return header;
}

const GgufTensor* GgufFile::find(const std::string& name) const
{
    const auto found = m_places.find(name);
    return found != m_places.end() ? &m_tensors[found->second] : nullptr;
}

std::string GgufFile::text(const std::string& key) const
{
    const std::int64_t id = gguf_find_key(metadata(), key.c_str());
    return id >= 0 && gguf_get_kv_type(metadata(), id) == GGUF_TYPE_STRING
        ? gguf_get_val_str(metadata(), id)
        : "";
}

std::optional<double> GgufFile::setting(const std::string& key) const
{
    return numberIn(metadata(), concat(architecture(), '.', key));
}

} // namespace quantscope
