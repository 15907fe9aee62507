#include "engine/data/sound_settings.h"

#include "engine/data/model_folder.h"
#include "engine/data/setting_values.h"
#include "engine/data/text/json_file.h"
#include "engine/data/text_config.h"

#include <cmath>

namespace quantscope {
namespace {

/// It is Whisper's window. wav2vec2 has none, but the memory that its attention needs grows with
/// the square of the length, and the recordings that it is trained on are about this long at most.
constexpr std::size_t usualWindowSeconds = 30;

struct SavedExtractor {
    Path path; ///< It is empty if the model has no such file.
    nlohmann::json settings;
};

SavedExtractor savedExtractorOf(const Path& model)
{
    if (const Path path = companionOf(model, "processor_config.json"); !path.empty()) {
        const nlohmann::json whole = readJsonFile(path, [](nlohmann::json json) { return json; });
        if (whole.contains("feature_extractor"))
            return {path, whole["feature_extractor"]};
    }
    const Path path = companionOf(model, "preprocessor_config.json");
    return {path,
            path.empty() ? nullptr : readJsonFile(path, [](nlohmann::json json) { return json; })};
}

/// Old files of wav2vec2 do not name their extractor, and transformers then goes by the model type.
std::string extractorNameOf(const nlohmann::json& saved, const Path& model)
{
    for (const char* key : {"feature_extractor_type", "image_processor_type"}) {
        if (partOf(saved, key).is_string())
            return saved[key];
    }
    const nlohmann::json type = partOf(textModelConfigOf(model), "model_type");
    if (type == "wav2vec2" || type == "hubert" || type == "wavlm" || type == "data2vec-audio")
        return "Wav2Vec2FeatureExtractor";
    return type == "whisper" ? "WhisperFeatureExtractor" : "";
}

std::size_t wholeSetting(const SettingValues& values, const char* key, std::size_t usual,
                         std::size_t least, std::size_t most)
{
    const double value = values.has(key) ? values.positive(key) : usual;
    if (value != std::floor(value) || value < least || value > most)
        throw values.refusal(key);
    return static_cast<std::size_t>(value);
}

/// The limits lie well beyond any published model's, and keep the memory of a window bounded.
SoundSettings settingsOfExtractor(const SettingValues& values, bool isWhisper)
{
    SoundSettings settings{.rate = wholeSetting(values, "sampling_rate", 16000, 1000, 192'000)};
    if (values.has("padding_value") && !values.at("padding_value").is_number())
        throw values.refusal("padding_value");
    settings.padding = values.has("padding_value") ? values.at("padding_value").get<float>() : 0;
    if (values.has("padding_side") && values.at("padding_side") != "right")
        throw values.refusal("padding_side");
    if (!isWhisper) {
        wholeSetting(values, "feature_size", 1, 1, 1);
        settings.window = settings.rate * usualWindowSeconds;
        settings.normalizes = !values.has("do_normalize") || values.isOn("do_normalize");
        settings.masksPadding = values.isOn("return_attention_mask");
        return settings;
    }
    const MelSettings usual;
    settings.mel = {.bins = wholeSetting(values, "feature_size", usual.bins, 1, 512),
                    .frameLength = wholeSetting(values, "n_fft", usual.frameLength, 16, 8192),
                    .hop = wholeSetting(values, "hop_length", usual.hop, 16, 8192)};
    settings.window =
        settings.rate * wholeSetting(values, "chunk_length", usualWindowSeconds, 1, 300);
    return settings;
}

} // namespace

bool hasSoundSettings(const Path& model)
try {
    return savedExtractorOf(model).settings.contains("sampling_rate");
} catch (const Error&) {
    return false; // Whatever needs the file reports its fault.
}

SoundSettings soundSettingsOf(const Path& model)
{
    const SavedExtractor saved = savedExtractorOf(model);
    if (saved.path.empty())
        throw badInput("Recordings are prepared as the model's preprocessor_config.json says, and "
                       "its folder has none. Put that file beside the model, or pass arrays.");
    return about(shown(saved.path), [&] {
        const std::string name = extractorNameOf(saved.settings, model);
        if (name != "WhisperFeatureExtractor" && name != "Wav2Vec2FeatureExtractor")
            throw badInput("it names ", name.empty() ? "no feature extractor" : inQuotes(name),
                           ", and recordings can be prepared only for WhisperFeatureExtractor and "
                           "Wav2Vec2FeatureExtractor. Pass arrays instead.");
        SoundSettings settings =
            settingsOfExtractor(SettingValues(saved.settings), name.starts_with("Whisper"));
        settings.path = saved.path;
        return settings;
    });
}

} // namespace quantscope
