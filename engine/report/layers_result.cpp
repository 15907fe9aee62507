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

Json inputsAsJson(const Model& model)
{
    Json inputs = Json::array();
    for (const ValueInfo& input : model.file().graph.inputs) {
        Json shape = input.shape ? Json::array() : Json();
        for (const std::int64_t length : input.shape.value_or(Shape()))
            shape.push_back(length == ValueInfo::anyLength ? Json() : Json(length));
        inputs.push_back({{"name", input.name}, {"dtype", nameOf(input.dtype)}, {"shape", shape}});
    }
    return inputs;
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
    return concat(
        model.layers().empty() ? "" : table.text() + '\n', countOf(model.layers().size(), "layer"),
        " with ", formatBytes(total), " of weights, in a ",
        model.isCheckpoint() ? "checkpoint" : "model", " of ", formatBytes(model.bytesOnDisk()),
        model.isCheckpoint() || model.gguf() ? "" : concat(" at opset ", model.file().opset()),
        ".\n", describeSkipped(model.otherWeights()));
}

Json layerAsJson(const FileLayer& layer)
{
    Json json = layerAsJson(layer.layer);
    json["scheme"] = toString(layer.weights, Role::Weight);
    json["input"] = layer.inputText();
    json["weight_bytes"] = layer.storedBytes();
    if (layer.isSampled)
        json["sampled"] = true;
    if (layer.input)
        json.update({{"input_scale", layer.input->scales.front()},
                     {"input_zero_point", layer.input->zeroPoints.front()}});
    if (layer.hasCodes())
        json.update({{"codes_in_use", 100 * layer.codesInUse},
                     {"at_limits", 100 * layer.atLimits},
                     {"scales", layer.scaleCount},
                     {"scale_min", layer.scaleRange.lower},
                     {"scale_max", layer.scaleRange.upper},
                     {"may_saturate", layer.maySaturate}});
    return json;
}

} // namespace

std::string renderQuantizedLayers(const Workspace& workspace, const std::vector<FileLayer>& layers,
                                  Style style)
{
    Json list = Json::array();
    TextTable table({"layer", "op", "shape", "scheme", "input", ">size", ">codes in use",
                     ">at limits", ">scales", "from", "to", ""});
    for (const FileLayer& each : layers) {
        list.push_back(layerAsJson(each));
        const Layer& layer = each.layer;
        std::vector<std::string> row{
            layer.id,
            layer.op,
            layer.weights.empty() ? "-" : toString(layer.weights.front().values.shape()),
            toString(each.weights, Role::Weight),
            each.inputText(),
            formatBytes(each.storedBytes())};
        if (each.hasCodes())
            row.insert(row.end(),
                       {formatFixed(100 * each.codesInUse, 0) + '%',
                        formatFixed(100 * each.atLimits, 2) + '%', concat(each.scaleCount),
                        formatBrief(each.scaleRange.lower), formatBrief(each.scaleRange.upper),
                        each.maySaturate ? "may saturate" : ""});
        row.resize(12);
        table.add(std::move(row));
    }
    if (style == Style::Json)
        return dumped({{"layers", list},
                       {"skipped", Json::array()},
                       {"inputs", inputsAsJson(workspace.model())}},
                      workspace);
    return concat(table.text(), '\n', describeQuantizedLayers(layers),
                  " With the float model, the command 'compare' gives its errors.\n");
}

std::string renderLayers(const Workspace& workspace, Style style)
{
    const Model& model = workspace.model();
    if (style == Style::Text)
        return describe(model);
    Json layers = Json::array();
    for (const Layer& layer : model.layers()) {
        layers.push_back(layerAsJson(layer));
        if (model.seq2seq() != nullptr)
            layers.back()["part"] = Seq2Seq::partOf(layer.id);
    }
    return dumped({{"layers", layers},
                   {"skipped", toJson(model.otherWeights())},
                   {"inputs", inputsAsJson(model)}},
                  workspace);
}

} // namespace quantscope
