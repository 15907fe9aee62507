#include "engine/data/picture_settings.h"

#include "engine/data/image_input.h"
#include "engine/data/model_folder.h"
#include "engine/data/processor_settings.h"
#include "engine/data/text/json_file.h"

namespace quantscope {
namespace {

/// Returns null if the file does not hold JSON, since so common a name may be any program's.
nlohmann::json modelConfigAt(const Path& path)
{
    const nlohmann::json config = path.empty()
        ? nlohmann::json()
        : nlohmann::json::parse(MappedFile(path).text(), nullptr, false);
    return config.is_object() ? config : nlohmann::json();
}

/// Older files of timm have the settings at the top level.
const nlohmann::json* timmSettingsIn(const nlohmann::json& config)
{
    for (const char* key : {"pretrained_cfg", "data_config"}) {
        if (config.contains(key) && config[key].contains("input_size"))
            return &config[key];
    }
    if (config.contains("pretrained_cfg"))
        return &config["pretrained_cfg"];
    return config.contains("architecture") && config.contains("input_size")
            && config.contains("mean")
        ? &config
        : nullptr;
}

const ImageProcessor& processorOf(const nlohmann::json& saved, const nlohmann::json& modelConfig)
{
    for (const char* key : {"AutoImageProcessor", "AutoFeatureExtractor"}) {
        if (saved.contains("auto_map") && saved["auto_map"].contains(key))
            throw badInput("its 'auto_map' names the model's own code, ",
                           inQuotes(saved["auto_map"][key].dump()), ", which is not supported.");
    }
    const std::string name =
        valueOr(saved, "image_processor_type",
                valueOr(saved, "feature_extractor_type",
                        valueOr(modelConfig, "image_processor_type", std::string())));
    if (name.empty()) {
        const std::string type = valueOr(modelConfig, "model_type", std::string());
        const ImageProcessor* usual =
            type.empty() ? &namelessImageProcessor : imageProcessorFor(type);
        if (usual == nullptr)
            throw badInput("it names no image processor, and that of the model type ",
                           inQuotes(type), " is not supported.");
        return *usual;
    }
    const ImageProcessor* named = imageProcessorNamed(name);
    if (named == nullptr)
        throw badInput("the image processor ", inQuotes(name), " is not supported.");
    return *named;
}

Preprocessing readPictureSettings(const Path& model, std::optional<Preprocessing::Size> fixedSize)
{
    const Path configPath = companionOf(model, "config.json");
    const nlohmann::json config = modelConfigAt(configPath);
    const auto translate = [&](const nlohmann::json& saved) {
        if (!saved.is_object())
            throw badInput("its picture settings are not a JSON object.");
        if (const nlohmann::json* timm = timmSettingsIn(saved))
            return settingsOfTimm(*timm, fixedSize);
        const bool isForSound = saved.contains("sampling_rate") || saved.contains("feature_size");
        return isForSound ? Preprocessing()
                          : settingsOfProcessor(saved, processorOf(saved, config));
    };
    if (const Path path = companionOf(model, "processor_config.json"); !path.empty()) {
        const auto nested = readJsonFile(path, [&](const nlohmann::json& whole) {
            return whole.contains("image_processor")
                ? std::optional(translate(whole["image_processor"]))
                : std::nullopt;
        });
        if (nested)
            return *nested;
    }
    if (timmSettingsIn(config) != nullptr)
        return readJsonFile(configPath, translate);
    const Path path = companionOf(model, "preprocessor_config.json");
    return path.empty() ? Preprocessing() : readJsonFile(path, translate);
}

} // namespace

Preprocessing pictureSettingsOf(const Path& model, const std::vector<ValueInfo>& inputs)
{
    const std::optional<Preprocessing::Size> declared =
        inputs.empty() ? std::nullopt : declaredPictureSize(inputs.front());
    if (!declared)
        return {};
    const bool isFixed = declared->width > 0 && declared->height > 0;
    Preprocessing settings;
    try {
        settings = readPictureSettings(model, isFixed ? declared : std::nullopt);
    } catch (const Error& error) {
        return {.refusal = error.what()};
    }
    if (isFixed)
        settings.size.reset();
    else if (settings.size)
        settings.size = {declared->width > 0 ? declared->width : settings.size->width,
                         declared->height > 0 ? declared->height : settings.size->height};
    // A model that takes bytes scales them itself.
    if (inputs.front().dtype == DType::UInt8)
        settings.stateScale(Preprocessing::Scaling::Raw);
    return settings;
}

} // namespace quantscope
