#include "engine/model/checkpoint.h"

#include "engine/base/error.h"
#include "engine/base/staged_output.h"
#include "engine/model/safetensors_header.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>

namespace quantscope {
namespace {

std::set<std::string> shardsNamedIn(const MappedFile& index)
{
    const nlohmann::json json = nlohmann::json::parse(index.text(), nullptr, false);
    if (!json.contains("weight_map") || !json["weight_map"].is_object())
        throw badInput("it is no index of shards: it has no 'weight_map'.");
    std::set<std::string> names;
    for (const nlohmann::json& name : json["weight_map"]) {
        if (!name.is_string() || Path(name.get<std::string>()).has_parent_path())
            throw badInput("its shards must be named files that lie beside it.");
        names.insert(name.get<std::string>());
    }
    return names;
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

void addShard(const Path& path, Checkpoint& checkpoint)
{
    const auto file = std::make_shared<const MappedFile>(path);
    checkpoint.file.dataFiles.push_back(file->stamp());
    for (const SafetensorsEntry& entry :
         about(shown(path), [&] { return parseSafetensorsHeader(file->text()); })) {
        if (entry.shape.size() < 2 || elementCount(entry.shape) == 0 || entry.name.empty())
            continue;
        if (entry.dtype == DType::Undefined)
            checkpoint.unread.push_back({entry.name, "it is not float32, float16 or bfloat16"});
        else
            checkpoint.file.content.graph.initializers.push_back(
                {entry.name, mappedTensor(file, entry)});
    }
}

void addReaders(Graph& graph)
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
        if (tensor.rank() == 2)
            node.setAttribute("transB", std::int64_t{1});
    }
}

} // namespace

bool isCheckpointPath(const Path& path)
{
    const std::string name = lowerCase(path.filename().string());
    return name.ends_with(".safetensors") || name.ends_with(".safetensors.index.json");
}

Checkpoint readCheckpoint(const Path& path)
{
    Checkpoint checkpoint{{{.irVersion = 10, .opsets = {{"", 22}}}, FileStamp::of(path), {}}, {}};
    if (lowerCase(path.extension().string()) != ".json") {
        addShard(path, checkpoint);
        checkpoint.file.dataFiles.clear(); // It is the file itself.
    } else {
        for (const std::string& name :
             about(shown(path), [&] { return shardsNamedIn(MappedFile(path)); }))
            addShard(path.parent_path() / name, checkpoint);
    }
    Graph& graph = checkpoint.file.content.graph;
    graph.name = "checkpoint";
    if (graph.initializers.empty())
        throw badInput(shown(path), " holds no matrix of float32, float16 or bfloat16.");
    about(shown(path), [&] { addReaders(graph); });
    return checkpoint;
}

} // namespace quantscope
