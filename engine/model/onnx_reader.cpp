#include "engine/model/onnx_reader.h"

#include "engine/base/error.h"
#include "engine/model/file_diagnosis.h"
#include "engine/model/local_functions.h"
#include "engine/model/model_limits.h"
#include "engine/model/proto_codec.h"
#include "engine/tensor/tensor_ops.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <climits>

namespace quantscope {
namespace fs = std::filesystem;
namespace {

bool isInside(const Path& folder, const Path& file)
{
    return std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// Returns `path` and each path that its links lead through, with their folders resolved.
std::vector<Path> linkChainOf(Path path)
{
    constexpr std::size_t mostLinks = 40; // Linux follows no more.
    std::vector<Path> chain;
    for (std::error_code error; !error && chain.size() <= mostLinks;) {
        const Path folder = fs::canonical(path.parent_path(), error);
        if (error)
            break;
        chain.push_back(folder / path.filename());
        path = folder / fs::read_symlink(chain.back(), error);
    }
    return chain;
}

/// Says whether `file` is a link of Hugging Face's cache. Such a link leads from the snapshot that
/// holds `folder` to a blob of the same repository, and perhaps on into the cache's shared store.
bool isLinkOfHubCache(const Path& folder, const Path& file)
{
    Path snapshots = folder;
    while (snapshots.has_relative_path() && snapshots.filename() != "snapshots")
        snapshots = snapshots.parent_path();
    const Path repository = snapshots.parent_path();
    const Path store = repository.parent_path() / "blobs";
    const std::vector<Path> chain = linkChainOf(file);
    if (repository.filename().string().find("--") == std::string::npos || chain.size() < 2
        || chain[1].parent_path() != repository / "blobs")
        return false;
    std::error_code ignored;
    return chain.size() == 2
        || (chain.size() == 3 && chain[2].parent_path().parent_path() == store
            && fs::exists(store / ".huggingface-shared-blobs", ignored));
}

/// Maps the files that a model's tensors name, each once.
class ExternalData {
public:
    explicit ExternalData(const Path& model)
    {
        for (const Path& link : linkChainOf(fs::absolute(model)))
            m_folders.push_back(link.parent_path());
    }

    Tensor read(const ExternalPlace& place, DType type, const Shape& shape)
    {
        const std::shared_ptr<const MappedFile> file = open(place.location);
        const std::span<const std::byte> all = file->bytes();
        const std::size_t needed = storageBytes(type, elementCount(shape));
        if (place.length && *place.length != needed) {
            throw badInput("its external length, ", *place.length, " bytes, does not match ",
                           nameOf(type), ' ', toString(shape), ", which needs ", needed, '.');
        }
        if (place.offset > all.size() || needed > all.size() - place.offset) {
            if (std::string_view(reinterpret_cast<const char*>(all.data()), all.size())
                    .starts_with("version https://git-lfs"))
                throw badInput("its external data file ", inQuotes(place.location),
                               " is a Git LFS pointer. Fetch it with 'git lfs pull'.");
            throw badInput("its external data file ", inQuotes(place.location),
                           " is too short: it has ", all.size(), " bytes, and the tensor ends at ",
                           place.offset + needed, ". Copy the file again.");
        }
        const std::span<const std::byte> bytes = all.subspan(place.offset, needed);
        if (place.offset % std::max<std::size_t>(bitWidth(type) / 8, 1) != 0
            || needed < minExternalBytes)
            return Tensor::fromBytes(type, shape, bytes);
        return Tensor::view(type, shape, bytes.data(), file);
    }

    [[nodiscard]] std::vector<FileStamp> stamps() const
    {
        std::vector<FileStamp> result;
        result.reserve(m_files.size());
        for (const auto& [location, file] : m_files)
            result.push_back(file->stamp());
        return result;
    }

private:
    std::shared_ptr<const MappedFile> open(const std::string& location)
    {
        const Path relative = Path(location).lexically_normal();
        std::shared_ptr<const MappedFile>& file = m_files[relative];
        if (!file)
            file = std::make_shared<MappedFile>(resolve(relative));
        return file;
    }

    /// A model must not be able to pull any file of this machine into its export. A link is
    /// followed only into a folder where the model lies, or within a Hugging Face cache.
    [[nodiscard]] Path resolve(const Path& relative) const
    {
        const auto outside = [&] {
            return badInput("its external data, ", shown(relative),
                            ", lies outside the model's folder. "
                            "Save the model again with its data beside it.");
        };
        if (relative.empty())
            throw badInput("it is marked as external but names no file.");
        if (relative.is_absolute() || *relative.begin() == "..")
            throw outside();
        for (const Path& folder : m_folders) {
            std::error_code error;
            Path real = fs::canonical(folder / relative, error);
            if (error && fs::is_symlink(folder / relative, error))
                throw badInput("its external data file ", shown(relative),
                               " is a link to a file that is missing. Download the model again.");
            if (real.empty())
                continue;
            if (std::ranges::none_of(m_folders,
                                     [&](const Path& own) { return isInside(own, real); })
                && !isLinkOfHubCache(folder, folder / relative))
                throw outside();
            return real;
        }
        throw badInput("its external data file ", shown(relative),
                       " is missing. Put it beside the model.");
    }

    std::vector<Path> m_folders; ///< The model's folder, and those that its links lead to.
    std::map<Path, std::shared_ptr<const MappedFile>> m_files;
};

onnx::ModelProto parse(const MappedFile& file, const Path& path)
{
    onnx::ModelProto proto;
    const std::string_view bytes = file.text();
    // Deeper than the default, so that a model nested too deeply can be told from a damaged one.
    google::protobuf::io::CodedInputStream stream(
        reinterpret_cast<const std::uint8_t*>(bytes.data()),
        static_cast<int>(std::min<std::size_t>(bytes.size(), INT_MAX)));
    stream.SetRecursionLimit(1000);
    if (bytes.size() > INT_MAX || !proto.ParseFromCodedStream(&stream)
        || !stream.ConsumedEntireMessage() || !proto.has_graph() || proto.opset_import().empty())
        throw badInput(shown(path), ' ', whyNotOnnx(bytes));
    about(shown(path), [&] { requireWithinLimits(proto); });
    if (proto.functions().empty())
        return proto;
    try {
        inlineLocalFunctions(proto);
    } catch (const std::exception& error) {
        throw badInput(shown(path),
                       " has local functions that cannot be inlined: ", complaintOf(error), '.');
    }
    return proto;
}

} // namespace

LoadedFile readOnnx(const Path& path)
{
    LoadedFile loaded{.stamp = FileStamp::of(path)};
    onnx::ModelProto proto = parse(MappedFile(path), path);
    loaded.stamp.requireUnchanged();
    ExternalData external(path);
    loaded.content = about(shown(path), [&] {
        return decodeModel(std::move(proto), std::bind_front(&ExternalData::read, &external));
    });
    loaded.dataFiles = external.stamps();
    return loaded;
}

NamedTensor readTensorFile(const Path& path)
{
    const MappedFile file(path);
    onnx::TensorProto proto;
    if (file.text().size() > INT_MAX || !proto.ParseFromString(file.text())
        || !isConvertible(static_cast<DType>(proto.data_type())))
        throw badInput(shown(path), " is not an ONNX tensor of numbers.");
    ExternalData external(path);
    return {std::string(proto.name()), about(shown(path), [&] {
                return decodeTensor(proto, std::bind_front(&ExternalData::read, &external));
            })};
}

} // namespace quantscope
