#include "engine/data/model_folder.h"

#include "engine/data/class_list.h"
#include "engine/data/folder_listing.h"
#include "engine/data/text/json_file.h"

#include <algorithm>

namespace quantscope {
namespace {

/// The ONNX files, or else the checkpoints, of which an index stands for its shards.
std::vector<Path> modelsIn(const Path& folder)
{
    std::vector<Path> entries = entriesOf(folder);
    if (isFolder(folder / "onnx"))
        std::ranges::copy(entriesOf(folder / "onnx"), std::back_inserter(entries));
    for (const char* ending : {".onnx", ".safetensors.index.json", ".safetensors"}) {
        std::vector<Path> found;
        std::ranges::copy_if(entries, std::back_inserter(found), [ending](const Path& entry) {
            return lowerCase(entry.filename().string()).ends_with(ending) && !isFolder(entry);
        });
        if (!found.empty())
            return found;
    }
    return {};
}

std::vector<float> numbersAt(const nlohmann::json& config, const char* key)
{
    if (config.contains(key) && config[key].is_number())
        return {config[key].get<float>()};
    return valueOr(config, key, std::vector<float>());
}

/// It is one number, a height and a width, or the length of the shorter edge.
std::optional<Preprocessing::Size> sizeAt(const nlohmann::json& config, const char* key)
{
    if (!config.contains(key) || config[key].is_null())
        return std::nullopt;
    const nlohmann::json& size = config[key];
    const auto side = size.is_number() ? size.get<std::int64_t>()
                                       : valueOr<std::int64_t>(size, "shortest_edge", 0);
    return parseSize(concat(valueOr(size, "width", side), 'x', valueOr(size, "height", side)));
}

Preprocessing pictureSettingsIn(const nlohmann::json& config)
{
    Preprocessing steps;
    if (!config.contains("image_mean") && !config.contains("size"))
        return steps; // It is for sound.
    const double factor =
        valueOr(config, "do_rescale", true) ? valueOr(config, "rescale_factor", 1.0 / 255) : 1;
    if (valueOr(config, "do_normalize", true)) {
        steps.mean = numbersAt(config, "image_mean");
        steps.deviation = numbersAt(config, "image_std");
    }
    if (std::abs((255 * factor) - 1) > 1e-6) {
        steps.scaling = Preprocessing::Scaling::Raw;
        steps.deviation.resize(std::max<std::size_t>(steps.deviation.size(), 1), 1);
        for (std::vector<float>* values : {&steps.mean, &steps.deviation})
            std::ranges::transform(*values, values->begin(), [factor](float value) {
                return static_cast<float>(value / factor);
            });
    }
    steps.bgr = valueOr(config, "do_flip_channel_order", false);
    const std::optional<Preprocessing::Size> resized =
        valueOr(config, "do_resize", true) ? sizeAt(config, "size") : std::nullopt;
    const std::optional<Preprocessing::Size> cropped =
        valueOr(config, "do_center_crop", false) ? sizeAt(config, "crop_size") : std::nullopt;
    steps.size = cropped ? cropped : resized;
    if (cropped && resized)
        steps.cropShare = std::min(
            1.0, static_cast<double>(cropped->height) / static_cast<double>(resized->height));
    else if (resized && resized->height < 384) // From that size on, ConvNeXt's processor stretches.
        steps.cropShare = std::clamp(valueOr(config, "crop_pct", 1.0), 0.1, 1.0);
    if (cropped || steps.cropShare < 1)
        steps.fit = Preprocessing::Fit::Crop;
    return steps;
}

} // namespace

bool isModelFolder(const Path& path)
{
    return isFolder(path) && !modelsIn(path).empty();
}

Path modelFileIn(const Path& path)
{
    if (!isFolder(path))
        return path;
    const std::vector<Path> models = modelsIn(path);
    if (models.empty())
        throw badInput(shown(path),
                       " is a folder with no .onnx or .safetensors file in it, or under onnx/.");
    const auto usual = std::ranges::find(models, "model.onnx", &Path::filename);
    if (usual != models.end() || models.size() == 1)
        return usual != models.end() ? *usual : models.front();
    std::vector<std::string> names;
    names.reserve(models.size());
    for (const Path& model : models)
        names.push_back(shown(model.lexically_relative(path)));
    throw badInput("The folder ", shown(path), " holds several models: ", listOf(names),
                   ". Open one of them.");
}

Path companionOf(const Path& model, const char* name)
{
    if (model.empty())
        return {};
    const Path folder = std::filesystem::absolute(model).lexically_normal().parent_path();
    for (const Path& path : {folder / name, folder.parent_path() / name}) {
        if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored))
            return path;
    }
    return {};
}

std::vector<std::string> readClassNames(const Path& path)
{
    const std::string text = readTextFile(path);
    const std::vector<std::string> names = about(shown(path), [&] { return parseClassList(text); });
    if (names.empty())
        throw badInput(shown(path), " holds no class names.");
    return names;
}

std::vector<std::string> classNamesOf(const Path& model)
{
    const Path path = companionOf(model, "config.json");
    // A file of so common a name may be any other program's.
    const nlohmann::json config = path.empty()
        ? nlohmann::json()
        : nlohmann::json::parse(MappedFile(path).text(), nullptr, false);
    if (!config.contains("id2label"))
        return {};
    const nlohmann::json& labels = config["id2label"];
    std::vector<std::string> names;
    for (std::string key = "0"; labels.contains(key) && labels[key].is_string();
         key = concat(names.size()))
        names.push_back(labels[key].get<std::string>());
    if (std::ranges::all_of(names,
                            [](const std::string& name) { return name.starts_with("LABEL_"); }))
        return {};
    return names;
}

Preprocessing pictureSettingsOf(const Path& model, const std::vector<ValueInfo>& inputs)
{
    const Path path = companionOf(model, "preprocessor_config.json");
    if (path.empty() || inputs.empty() || !isFloating(inputs.front().dtype))
        return {};
    Preprocessing steps = readJsonFile(path, pictureSettingsIn);
    if (const Shape shape = inputs.front().shape.value_or(Shape());
        shape.size() >= 3 && shape[shape.size() - 2] > 0)
        steps.size.reset();
    return steps;
}

} // namespace quantscope
