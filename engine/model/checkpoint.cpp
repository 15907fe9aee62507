#include "engine/model/checkpoint.h"

#include "engine/base/error.h"
#include "engine/base/staged_output.h"
#include "engine/model/conv1d_weights.h"
#include "engine/model/safetensors_header.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>

namespace quantscope {
namespace {

/// Returns the name of the shard that holds each tensor.
std::map<std::string, std::string> weightMapOf(const MappedFile& index)
{
    const nlohmann::json json = nlohmann::json::parse(index.text(), nullptr, false);
    if (!json.contains("weight_map") || !json["weight_map"].is_object())
        throw badInput("it is no index of shards: it has no 'weight_map'.");
    std::map<std::string, std::string> shards;
    for (const auto& [tensor, name] : json["weight_map"].items()) {
        if (!name.is_string() || Path(name.get<std::string>()).has_parent_path())
            throw badInput("its shards must be named files that lie beside it.");
        shards[tensor] = name.get<std::string>();
    }
    return shards;
}

/// Older files do not pad their header, so their values lie at odd addresses. Those are mapped from
/// a temporary copy.
Tensor mappedTensor(const std::shared_ptr<const MappedFile>& file, const SafetensorsEntry& entry)
{
    const std::span<const std::byte> bytes =
        file->bytes().subspan(entry.offset, storageBytes(entry.dtype, elementCount(entry.shape)));
    if (entry.offset % (bitWidth(entry.dtype) / 8) == 0)
        return Tensor::view(entry.dtype, entry.shape, bytes.data(), file);
    const std::shared_ptr<const MappedFile> copy =
        StagedOutput(std::filesystem::temp_directory_path() / "quantscope-aligned").park(bytes);
    return Tensor::view(entry.dtype, entry.shape, copy->bytes().data(), copy);
}

void addShard(const Path& path, Checkpoint& checkpoint, std::map<std::string, Shape>& shapes)
{
    const auto file = std::make_shared<const MappedFile>(path);
    checkpoint.file.dataFiles.push_back(file->stamp());
    for (const SafetensorsEntry& entry :
         about(shown(path), [&] { return parseSafetensorsHeader(file->text()); })) {
        shapes[entry.name] = entry.shape;
        if (entry.shape.size() < 2 || elementCount(entry.shape) == 0 || entry.name.empty())
            continue;
        if (entry.dtype == DType::Undefined)
            checkpoint.unread.push_back({entry.name, "it is not float32, float16 or bfloat16"});
        else
            checkpoint.file.content.graph.initializers.push_back(
                {entry.name, mappedTensor(file, entry)});
    }
}

void addShardsOf(const Path& index, Checkpoint& checkpoint, std::map<std::string, Shape>& shapes)
{
    const auto shardOf = about(shown(index), [&] { return weightMapOf(MappedFile(index)); });
    std::set<std::string> names;
    for (const auto& [tensor, name] : shardOf)
        names.insert(name);
    for (const std::string& name : names) {
        if (shardCountOf(name) > std::ssize(names))
            throw badInput(shown(index), " lists ", countOf(names.size(), "shard"), ", but ",
                           inQuotes(name), " is one of ", shardCountOf(name),
                           ". Download the checkpoint again.");
        addShard(index.parent_path() / name, checkpoint, shapes);
    }
    for (const auto& [tensor, name] : shardOf) {
        if (!shapes.contains(tensor))
            throw badInput("The shard ", shown(index.parent_path() / name), " lacks the tensor ",
                           inQuotes(tensor),
                           " that its index lists. Download the checkpoint again.");
    }
}

void addReaders(Graph& graph, const std::set<std::string>& conv1dWeights)
{
    std::ranges::sort(graph.initializers, [](const NamedTensor& a, const NamedTensor& b) {
        return ::strverscmp(a.name.c_str(), b.name.c_str()) < 0;
    });
    if (const auto twin = std::ranges::adjacent_find(graph.initializers, {}, &NamedTensor::name);
        twin != graph.initializers.end())
        throw badInput("two shards hold a tensor ", inQuotes(twin->name), '.');
    NamePool names(graph);
    for (const auto& [name, tensor] : graph.initializers) {
        const Shape open(tensor.rank(), ValueInfo::anyLength);
        graph.inputs.push_back({names.fresh(name + " input"), tensor.dtype(), open});
        graph.outputs.push_back({names.fresh(name + " result"), tensor.dtype(), open});
        Node& node = graph.nodes.emplace_back(Node{tensor.rank() == 2 ? "Gemm" : "Conv",
                                                   {graph.inputs.back().name, name},
                                                   {graph.outputs.back().name},
                                                   {},
                                                   name});
        if (tensor.rank() == 2 && !conv1dWeights.contains(name))
            node.setAttribute("transB", std::int64_t{1});
    }
}

} // namespace

bool isCheckpointPath(const Path& path)
{
    const std::string name = lowerCase(path.filename().string());
    return name.ends_with(".safetensors") || name.ends_with(".safetensors.index.json");
}

std::int64_t shardCountOf(const Path& path)
{
    constexpr std::string_view mark = "-of-";
    const std::string stem = path.stem().string();
    const std::size_t at = stem.rfind(mark);
    if (at == std::string::npos || at == 0 || !parseInteger(stem.substr(at - 1, 1))
        || lowerCase(path.extension().string()) != ".safetensors")
        return 1;
    // A variant may follow the count, as in model-00001-of-00002.fp16.safetensors.
    return parseInteger(split(std::string_view(stem).substr(at + mark.size()), '.').front())
        .value_or(1);
}

Checkpoint readCheckpoint(const Path& path)
{
    Checkpoint checkpoint{{{.irVersion = 10, .opsets = {{"", 22}}}, FileStamp::of(path), {}}, {}};
    std::map<std::string, Shape> shapes;
    if (lowerCase(path.extension().string()) != ".json") {
        addShard(path, checkpoint, shapes);
        checkpoint.file.dataFiles.clear(); // It is the file itself.
    } else {
        addShardsOf(path, checkpoint, shapes);
    }
    Graph& graph = checkpoint.file.content.graph;
    graph.name = "checkpoint";
    if (graph.initializers.empty())
        throw badInput(shown(path), " holds no matrix of float32, float16 or bfloat16.");
    about(shown(path), [&] { addReaders(graph, conv1dWeightsAmong(shapes)); });
    return checkpoint;
}

} // namespace quantscope
