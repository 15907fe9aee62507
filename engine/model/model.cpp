#include "engine/model/model.h"

#include "engine/model/checkpoint.h"
#include "engine/model/checksum.h"
#include "engine/model/export_command.h"
#include "engine/model/gguf_weights.h"
#include "engine/model/normalize.h"
#include "engine/model/onnx_checks.h"
#include "engine/model/other_weights.h"
#include "engine/model/tied_weights.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::int64_t oldestOpset = 7;

GraphFile normalized(GraphFile file)
{
    if (file.opsets.contains("") && file.opset() < oldestOpset) {
        throw badInput("it uses opset ", file.opset(), ", and the oldest that can be read is ",
                       oldestOpset, ". Export the model again with a newer one.");
    }
    if (file.graph.outputs.empty())
        throw badInput("its graph has no outputs.");
    normalize(file);
    return file;
}

const Node* findWithin(const Node& node, const std::string& result)
{
    if (node.firstOutput() == result)
        return &node;
    for (const Graph& subgraph : node.subgraphs) {
        for (const Node& inner : subgraph.nodes) {
            if (const Node* found = findWithin(inner, result))
                return found;
        }
    }
    return nullptr;
}

bool hasCodes(const Graph& main)
{
    bool found = false;
    forEachGraph(main, [&found](const Graph& graph) {
        for (const auto& [name, tensor] : graph.initializers)
            found = found
                || (tensor.size() > 1 && tensor.dtype() != DType::Int32
                    && std::ranges::count(formats(), tensor.dtype(), &FormatInfo::storage) > 0);
        for (const Node& node : graph.nodes)
            found = found || isQuantizedOperator(node) || node.op == "DequantizeLinear";
    });
    return found;
}

} // namespace

std::shared_ptr<const Model> Model::load(const Path& path, const Job& job)
{
    job.report("Reading the model");
    if (isGgufPath(path))
        return std::make_shared<Model>(std::make_shared<GgufFile>(path), false);
    Checkpoint read =
        isCheckpointPath(path) ? readCheckpoint(path) : Checkpoint{readOnnx(path), {}};
    LoadedFile& loaded = read.file;
    job.report("Finding the layers");
    const bool mayHoldCodes = !isCheckpointPath(path) && hasCodes(loaded.content.graph);
    auto model =
        about(shown(path), [&] { return std::make_shared<Model>(std::move(loaded.content)); });
    model->m_stamps = std::move(loaded.dataFiles);
    model->m_stamps.insert(model->m_stamps.begin(), loaded.stamp);
    model->m_isCheckpoint = isCheckpointPath(path);
    model->m_mayHoldCodes = mayHoldCodes;
    std::ranges::move(read.unread, std::back_inserter(model->m_otherWeights));
    return model;
}

std::shared_ptr<const Model> Model::load(const Path& folder, std::vector<ModelPart> parts,
                                         const Job& job)
{
    job.report("Reading the model");
    std::vector<FileStamp> stamps = readParts(parts);
    job.report("Finding the layers");
    const bool mayHoldCodes =
        std::ranges::any_of(parts, [](const ModelPart& part) { return hasCodes(part.file.graph); });
    auto seq2seq = std::make_shared<Seq2Seq>(Seq2Seq{(folder / "").parent_path()});
    GraphFile joined = joinParts(std::move(parts), *seq2seq);
    auto model = about(shown(folder), [&] { return std::make_shared<Model>(std::move(joined)); });
    model->m_stamps = std::move(stamps);
    model->m_seq2seq = std::move(seq2seq);
    mergeTwins(model->m_layers);
    model->m_mayHoldCodes = mayHoldCodes;
    return model;
}

Model::Model(GraphFile file)
    : m_file(normalized(std::move(file)))
    , m_index(m_file.graph)
    , m_layers(findLayers(m_file.graph, m_index, inferTypes(m_file)))

    , m_tied(findTiedWeights(m_layers))
    , m_otherWeights(findOtherWeights(m_file.graph, m_index, m_layers))
    , m_checkerWarning(checkerComplaint(m_file))
{
}

Model::Model(GgufWeights weights)
    : m_file(std::move(weights.file))
    , m_index(m_file.graph)
    , m_layers(std::move(weights.layers))
    , m_otherWeights(std::move(weights.others))
{
}

Model::Model(std::shared_ptr<const GgufFile> file, bool expands)
    : Model(weightsOf(*file, expands))
{
    m_stamps = file->stamps();
    m_mayHoldCodes = !expands && std::ranges::any_of(file->tensors(), &GgufTensor::isQuantized);
    m_gguf = std::move(file);
}

std::shared_ptr<const Model> Model::rewritten(GraphFile file) const
{
    auto model = std::make_shared<Model>(std::move(file));
    if (std::ranges::any_of(m_layers, [](const Layer& layer) { return !layer.twins.empty(); }))
        mergeTwins(model->m_layers);
    std::unordered_set<std::string> known;
    for (const Layer& layer : m_layers)
        known.insert(layer.id);
    std::erase_if(model->m_layers, [&](const Layer& layer) { return !known.contains(layer.id); });
    model->m_otherWeights = m_otherWeights;
    if (!std::ranges::equal(model->m_layers, m_layers, {}, &Layer::id, &Layer::id))
        throw failure("Rewriting the model has changed its layers.");
    for (std::size_t i = 0; i < m_layers.size(); ++i)
        model->m_layers[i].feeds = m_layers[i].feeds;
    model->m_stamps = m_stamps;
    model->m_seq2seq = m_seq2seq;
    return model;
}

std::optional<std::size_t> Model::layerAt(std::size_t node) const
{
    const auto found = std::ranges::lower_bound(m_layers, node, {}, &Layer::node);
    if (found == m_layers.end() || found->node != node || found->isNested)
        return std::nullopt;
    return found - m_layers.begin();
}

const Node& Model::nodeOf(const Layer& layer) const
{
    const Node* node = findWithin(graph().nodes.at(layer.node), layer.result);
    if (node == nullptr)
        throw failure("The layer ", inQuotes(layer.id), " is not one of this model's.");
    return *node;
}

bool Model::isStepped(const Layer& layer) const
{
    return m_seq2seq && m_seq2seq->steppedNodes.contains(layer.id);
}

Path Model::path() const
{
    if (m_seq2seq)
        return m_seq2seq->folder;
    return m_stamps.empty() ? Path() : m_stamps.front().path;
}

std::vector<Path> Model::paths() const
{
    std::vector<Path> paths(m_stamps.size());
    std::ranges::transform(m_stamps, paths.begin(), &FileStamp::path);
    return paths;
}

std::uint64_t Model::bytesOnDisk() const
{
    std::uint64_t bytes = 0;
    for (const FileStamp& stamp : m_stamps)
        bytes += stamp.size;
    return bytes;
}

std::string Model::fingerprint(const Job& job) const
{
    std::string text;
    for (const FileStamp& stamp : m_stamps) {
        std::error_code ignored;
        if (!std::filesystem::is_regular_file(stamp.path, ignored))
            return {};
        const MappedFile file(stamp.path);
        if (file.stamp().size != stamp.size || file.stamp().modifiedNs != stamp.modifiedNs)
            return {};
        text += concat(text.empty() ? "" : " ", stamp.size, ':', std::hex,
                       checksumOf(file.bytes(), 0, job));
        file.stamp().requireUnchanged();
    }
    return text;
}

std::string Model::whyNoGraph() const
{
    const std::string command = exportCommandFor(path());
    return concat("A checkpoint holds weights and no graph, so it cannot be run or exported. "
                  "Export the model to ONNX for that",
                  command.empty() ? "." : ": ", command);
}

void Model::requireGraph() const
{
    if (m_isCheckpoint)
        throw badInput(whyNoGraph());
}

void Model::requireUnchanged() const
{
    // The .onnx file itself, which comes first, was copied and is not needed again.
    for (std::size_t i = m_isCheckpoint || m_gguf ? 0 : 1; i < m_stamps.size(); ++i)
        m_stamps[i].requireUnchanged();
}

} // namespace quantscope
