#include "engine/model/seq2seq.h"

#include "engine/base/error.h"
#include "engine/model/fold_constants.h"
#include "engine/model/graph_edits.h"
#include "engine/model/graph_index.h"
#include "engine/model/graph_overlay.h"
#include "engine/model/normalize.h"
#include "engine/model/opset_upgrade.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::string_view encoderPrefix = "encoder";

bool declares(const std::vector<ValueInfo>& values, const std::string& name)
{
    return std::ranges::count(values, name, &ValueInfo::name) > 0;
}

void requireInterface(const std::vector<ModelPart>& parts)
{
    const ModelPart& decoder = parts.at(1);
    const Graph& graph = decoder.file.graph;
    std::vector<const char*> inputs{"input_ids", encoderStatesName};
    if (decoder.role == ModelPart::Role::MergedDecoder)
        inputs.push_back(cacheSwitchName);
    const auto require = [&](bool isThere, const char* kind, const char* name) {
        if (!isThere)
            throw badInput(shown(decoder.path), " has no ", kind, ' ', inQuotes(name),
                           ", so it is no decoder that generates tokens. Open one file at a time.");
    };
    for (const char* name : inputs)
        require(declares(graph.inputs, name), "input", name);
    require(declares(graph.outputs, logitsName), "output", logitsName);
    if (parts.front().file.graph.outputs.empty())
        throw badInput(shown(parts.front().path), " has no outputs.");
}

/// Builds the joined graph, one pass through the model after another.
class PartJoiner {
public:
    PartJoiner(std::vector<ModelPart> parts, bool normalizes)
        : m_parts(std::move(parts))
        , m_normalizes(normalizes)
    {
        requireInterface(m_parts);
        for (const ModelPart& part : m_parts) {
            m_joined.irVersion = std::max(m_joined.irVersion, part.file.irVersion);
            for (const auto& [domain, version] : part.file.opsets)
                m_joined.opsets[domain] = std::max(m_joined.opsets[domain], version);
            declareInputsOf(part);
        }
        if (!declares(m_joined.graph.inputs, cacheSwitchName))
            m_joined.graph.inputs.push_back({cacheSwitchName, DType::Bool, Shape{1}});
        m_joined.graph.name = "joined";
    }

    /// Without `stepped`, the decoder's later steps are left out.
    GraphFile join(std::unordered_set<std::string>* stepped) &&
    {
        const Graph encoder = passOf(m_parts[0], false, std::string(encoderPrefix));
        for (const auto& [name, tensor] : encoder.initializers) {
            if (tensor.rank() >= 2)
                m_encoderWeights.emplace(m_keys.keyOf(tensor), name);
        }
        Graph decoder = passOf(m_parts[1], false, "decoder");
        const std::vector<ValueInfo>& outputs = m_parts[1].file.graph.outputs;
        if (const ModelPart& last = m_parts.back();
            stepped != nullptr && last.role != ModelPart::Role::FirstDecoder) {
            Graph later = passOf(last, true, "cached");
            std::vector<ValueInfo> inOrder(outputs.size());
            for (std::size_t i = 0; const ValueInfo& own : last.file.graph.outputs) {
                const auto same = std::ranges::find(outputs, own.name, &ValueInfo::name);
                if (same == outputs.end())
                    throw badInput(shown(last.path), " has the output ", inQuotes(own.name),
                                   ", which ", shown(m_parts[1].path), " lacks.");
                inOrder[same - outputs.begin()] = later.outputs[i++];
            }
            later.outputs = std::move(inOrder);
            *stepped = overlayGraph(decoder, later, cacheSwitchName);
        }
        append(encoder, m_parts[0].file.graph.outputs);
        m_joined.graph.nodes.push_back({.op = "Identity",
                                        .inputs = {m_joined.graph.outputs.front().name},
                                        .outputs = {m_parts[1].joinedNameOf(encoderStatesName)},
                                        .name = encoderStatesName});
        append(decoder, outputs);
        return std::move(m_joined);
    }

private:
    void declareInputsOf(const ModelPart& part)
    {
        const GraphIndex index(part.file.graph);
        for (ValueInfo input : part.file.graph.inputs) {
            if (input.name == encoderStatesName || index.constant(input.name) != nullptr)
                continue;
            // The names of open lengths go, since two parts may give one name to different lengths.
            input = {part.joinedNameOf(input.name), input.dtype, input.shape};
            if (m_taken.insert(input.name).second)
                m_joined.graph.inputs.push_back(std::move(input));
        }
    }

    /// Returns the graph that the part runs on the first or on a later step, under joined names.
    Graph passOf(const ModelPart& part, bool isLater, const std::string& prefix)
    {
        GraphFile file = part.file;
        about(shown(part.path), [&] {
            makeValueNamesUnique(file.graph);
            inlineBranches(file.graph, cacheSwitchName, isLater);
            file.graph.valueInfo.clear();
            if (!m_normalizes)
                return;
            file = upgradeOpset(std::move(file), m_joined.opset());
            normalize(file);
            removeRedundantNodes(file.graph);
        });
        Graph& graph = file.graph;
        const auto prefixed = [&prefix](const std::string& name) {
            return name.starts_with(prefix + '/')
                ? name
                : concat(prefix, name.starts_with('/') ? "" : "/", name);
        };
        ValueRenames renames;
        for (const ValueInfo& input : graph.inputs)
            renames[input.name] = part.joinedNameOf(input.name);
        for (const auto& [name, tensor] : graph.initializers) {
            const auto shared = tensor.rank() >= 2 && !isLater
                ? m_encoderWeights.find(m_keys.keyOf(tensor))
                : m_encoderWeights.end();
            renames[name] = shared != m_encoderWeights.end()
                ? shared->second
                : freshName(m_taken.contains(name) ? prefixed(name) : name);
        }
        for (Node& node : graph.nodes) {
            node.name = prefixed(node.name.empty() ? node.firstOutput() : node.name);
            for (const std::string& output : node.outputs) {
                if (!output.empty())
                    renames[output] = freshName(prefixed(output));
            }
        }
        renameValues(graph, renames);
        return std::move(graph);
    }

    std::string freshName(std::string name)
    {
        while (!m_taken.insert(name).second)
            name += '_';
        return name;
    }

    /// `declared` has the name and type of each of the graph's outputs.
    void append(const Graph& graph, const std::vector<ValueInfo>& declared)
    {
        Graph& joined = m_joined.graph;
        std::ranges::copy(graph.nodes, std::back_inserter(joined.nodes));
        std::ranges::copy_if(
            graph.initializers, std::back_inserter(joined.initializers),
            [this](const NamedTensor& constant) { return m_stored.insert(constant.name).second; });
        for (std::size_t i = 0; i < declared.size(); ++i) {
            joined.nodes.push_back({"Identity", {graph.outputs.at(i).name}, {declared[i].name}});
            joined.outputs.push_back({declared[i].name, declared[i].dtype, declared[i].shape});
        }
    }

    std::vector<ModelPart> m_parts;
    bool m_normalizes;
    GraphFile m_joined;
    ConstantKeys m_keys;
    ValueRenames m_encoderWeights; ///< By their keys.
    std::unordered_set<std::string> m_taken;
    std::unordered_set<std::string> m_stored;
};

} // namespace

std::string ModelPart::joinedNameOf(const std::string& input) const
{
    if (role == Role::Encoder)
        return input;
    if (input == "encoder_attention_mask")
        return "attention_mask";
    if (input == encoderStatesName)
        return "decoder/" + input;
    return input == "input_ids" || input == "attention_mask" ? "decoder_" + input : input;
}

bool Seq2Seq::isInEncoder(std::string_view node)
{
    return node.starts_with(encoderPrefix);
}

std::size_t Seq2Seq::filesHolding(const std::string& node) const
{
    return steppedNodes.contains(node) ? parts.size() - 1 : 1;
}

std::vector<FileStamp> readParts(std::vector<ModelPart>& parts)
{
    std::vector<FileStamp> stamps;
    for (ModelPart& part : parts) {
        LoadedFile loaded = readOnnx(part.path);
        part.file = std::move(loaded.content);
        stamps.push_back(loaded.stamp);
        std::ranges::move(loaded.dataFiles, std::back_inserter(stamps));
    }
    return stamps;
}

GraphFile joinParts(std::vector<ModelPart> parts, Seq2Seq& seq2seq)
{
    for (const ModelPart& part : parts) {
        const Graph& graph = part.file.graph;
        Graph shell{.name = graph.name, .inputs = graph.inputs, .outputs = graph.outputs};
        std::erase_if(shell.inputs, [index = GraphIndex(graph)](const ValueInfo& input) {
            return index.constant(input.name) != nullptr;
        });
        seq2seq.parts.push_back(
            {part.role, part.path, {.graph = std::move(shell), .unparsed = part.file.unparsed}});
    }
    return PartJoiner(std::move(parts), true).join(&seq2seq.steppedNodes);
}

GraphFile joinFirstPass(std::vector<ModelPart> parts)
{
    return PartJoiner(std::move(parts), false).join(nullptr);
}

} // namespace quantscope
