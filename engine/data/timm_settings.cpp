#include "engine/data/processor_settings.h"
#include "engine/data/setting_values.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

/// timm's sizes are lists of the channels, the height and the width.
Preprocessing::Size timmSizeAt(const SettingValues& values, const char* key)
{
    const nlohmann::json& size = values.at(key);
    if (!size.is_array() || size.size() != 3)
        throw values.refusal(key);
    return {values.lengthIn(key, size[2]), values.lengthIn(key, size[1])};
}

Preprocessing::Filter timmFilterOf(const SettingValues& values)
{
    const nlohmann::json& name = values.at("interpolation");
    if (!name.is_string()
        || !isAmongWords(name.get<std::string>(), "nearest lanczos bilinear bicubic box hamming"))
        throw values.refusal("interpolation");
    return parseFilter(name.get<std::string>());
}

} // namespace

Preprocessing settingsOfTimm(const nlohmann::json& saved,
                             std::optional<Preprocessing::Size> fixedSize)
{
    using Rule = Preprocessing::Step::Rule;
    nlohmann::json all = nlohmann::json::parse(R"({
        "input_size": [3, 224, 224], "interpolation": "bicubic", "crop_pct": 0.875,
        "crop_mode": "center", "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]})");
    if (!saved.is_object())
        throw badInput("the setting 'pretrained_cfg' is not a JSON object.");
    for (const auto& [key, value] : saved.items()) {
        if (!value.is_null())
            all[key] = value;
    }
    const SettingValues values(std::move(all));
    const Preprocessing::Size usual = timmSizeAt(values, "input_size");
    const Preprocessing::Size size = fixedSize.value_or(usual);
    const bool isTestSize = size != usual && values.has("test_input_size")
        && values.has("test_crop_pct") && size == timmSizeAt(values, "test_input_size");
    const char* shareKey = isTestSize ? "test_crop_pct" : "crop_pct";
    const double share = values.positive(shareKey);
    const auto widened = [&](std::int64_t side) {
        return values.lengthIn(shareKey, std::floor(static_cast<double>(side) / share));
    };
    const Preprocessing::Size resized{widened(size.width), widened(size.height)};

    const std::vector<double> mean = values.perChannel("mean");
    const std::vector<double> deviation = values.perChannel("std");
    Preprocessing result{.fit = Preprocessing::Fit::Crop,
                         .mean = {mean.begin(), mean.end()},
                         .deviation = {deviation.begin(), deviation.end()},
                         .size = size,
                         .cropShare = std::clamp(share, Preprocessing::leastCropShare, 1.0),
                         .filter = timmFilterOf(values),
                         .isScaleStated = true};
    Preprocessing::Step crop{.rule = Rule::CropRounded, .size = size};
    Rule rule = resized.width == resized.height ? Rule::ShorterEdge : Rule::Cover;
    if (const nlohmann::json& mode = values.at("crop_mode"); mode == "squash") {
        rule = Rule::Stretch;
        result.fit = Preprocessing::Fit::Stretch;
    } else if (mode == "border") {
        rule = Rule::Contain;
        result.fit = Preprocessing::Fit::Pad;
        for (const double level : mean)
            crop.fill.push_back(static_cast<int>(std::lrint(255 * std::clamp(level, 0.0, 1.0))));
    } else if (mode != "center") {
        throw values.refusal("crop_mode");
    }
    result.steps = {{.rule = rule, .size = resized}, crop};
    return result;
}

} // namespace quantscope
