#include "engine/report/result_parts.h"

namespace quantscope {
namespace {

Json layerAsJson(const Layer& layer)
{
    Json json{{"id", layer.id},
              {"op", layer.op},
              {"weight", nullptr},
              {"shape", nullptr},
              {"channel_axis", nullptr},
              {"dtype", nameOf(layer.dtype)},
              {"weight_bytes", layer.weightBytes()}};
    if (!layer.weights.empty()) {
        const LayerWeight& weight = layer.weights.front();
        json["weight"] = weight.name;
        json["shape"] = weight.values.shape();
        if (weight.axes.channel)
            json["channel_axis"] = *weight.axes.channel;
    }
    return json;
}

std::string describe(const Model& model)
{
    TextTable table({"layer", "op", "weight", "shape", ">channel axis", ">size"});
    std::map<std::string, std::uint64_t> sizes;
    for (const Layer& layer : model.layers()) {
        if (layer.weights.empty()) {
            table.add({layer.id, layer.op, "-", "-", "-", "-"});
            continue;
        }
        const LayerWeight& weight = layer.weights.front();
        sizes[weight.name] = layer.weightBytes();
        table.add({layer.id, layer.op, weight.name, toString(weight.values.shape()),
                   weight.axes.channel ? concat(*weight.axes.channel) : "-",
                   formatBytes(layer.weightBytes())});
    }
    std::uint64_t total = 0;
    for (const auto& [name, bytes] : sizes)
        total += bytes;
    return concat(model.layers().empty() ? "" : table.text() + '\n',
                  countOf(model.layers().size(), "layer"), " with ", formatBytes(total),
                  " of weights, in a ", model.isCheckpoint() ? "checkpoint" : "model", " of ",
                  formatBytes(model.bytesOnDisk()),
                  model.isCheckpoint() ? "" : concat(" at opset ", model.file().opset()), ".\n",
                  describeSkipped(model.otherWeights()));
}

} // namespace

std::string renderLayers(const Workspace& workspace, Style style)
{
    const Model& model = workspace.model();
    if (style == Style::Text)
        return describe(model);
    Json layers = Json::array();
    for (const Layer& layer : model.layers())
        layers.push_back(layerAsJson(layer));
    return dumped({{"layers", layers}, {"skipped", toJson(model.otherWeights())}}, workspace);
}

} // namespace quantscope
