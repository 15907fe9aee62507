#include "engine/data/processor_settings.h"

#include "engine/data/setting_values.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

using PictureStep = Preprocessing::Step;
using PictureSteps = std::vector<PictureStep>;
using StepRule = PictureStep::Rule;

/// These keys are about labels, classes or the layout of arrays, and change no pixel.
constexpr std::string_view keysBesidePixels =
    "image_processor_type feature_extractor_type processor_class transformers_version "
    "data_format input_data_format device disable_grouping return_tensors "
    "do_reduce_labels reduce_labels do_convert_annotations format image_seq_length";

/// These switches are read by some classes, or were once. The other classes pass over them.
constexpr std::string_view switchesOfSomeClasses =
    "do_flip_channel_order do_flip_channels do_thumbnail do_align_long_axis";

bool isNameless(const ImageProcessor& processor)
{
    return processor.classes.empty();
}

/// Lays the saved settings over the class's defaults.
nlohmann::json withClassDefaults(const nlohmann::json& saved, const ImageProcessor& processor)
{
    nlohmann::json all = nlohmann::json::parse(baseImageProcessor);
    all["default_to_square"] = !processor.numberIsShorterEdge;
    for (const std::string_view members : {processor.defaults, processor.statistics})
        all.update(nlohmann::json::parse(concat('{', members, '}')));
    for (const auto& [key, value] : saved.items()) {
        // transformers passes over what a class does not read. But a switch that we have never
        // seen may be a later release's, and without a class any key may matter.
        const bool mayMatter = isNameless(processor)
            ? !key.starts_with('_')
            : key.starts_with("do_") && !isAmongWords(key, switchesOfSomeClasses);
        if (all.contains(key) && (!value.is_null() || key != "size"))
            all[key] = value;
        else if (mayMatter && !value.is_null() && value != false
                 && !isAmongWords(key, keysBesidePixels))
            throw badInput("the setting ", inQuotes(key), " is not supported.");
    }
    for (const std::string_view key : split(processor.ignored, ' '))
        all.erase(std::string(key));
    if (all.contains("rescale") && !all["rescale"].is_null())
        all["do_rescale"] = all["rescale"];
    if (saved.contains("pad_and_return_pixel_mask") && !saved.contains("do_pad")
        && all.contains("max_size"))
        all["do_pad"] = saved["pad_and_return_pixel_mask"];
    if (all.value("use_square_size", nlohmann::json()) == true)
        all["size"] = {224, 224}; // The class takes its default size for this, not the saved one.
    return all;
}

/// Returns the rule that the form of `size` stands for.
PictureStep plainResizing(const SettingValues& values, const ImageProcessor& processor)
{
    const nlohmann::json& size = values.at("size");
    const auto has = [&size](const char* key) {
        return size.contains(key) && !size[key].is_null();
    };
    const auto sides = [&](const char* first, const char* second) {
        return Preprocessing::Size{values.lengthIn("size", size[first]),
                                   values.lengthIn("size", size[second])};
    };
    const bool cropsNamelessly =
        isNameless(processor) && (values.isOn("do_center_crop") || values.has("crop_pct"));
    if (size.is_number() && values.has("max_size"))
        return {StepRule::BothEdges, {values.length("size"), values.length("max_size")}};
    if (size.is_number() && (!values.isOn("default_to_square") || cropsNamelessly))
        return {StepRule::ShorterEdge, values.size("size")};
    if (has("shortest_edge") && has("longest_edge"))
        return {StepRule::BothEdges, sides("shortest_edge", "longest_edge")};
    if (has("shortest_edge"))
        return {StepRule::ShorterEdge, sides("shortest_edge", "shortest_edge")};
    if (has("longest_edge"))
        return {StepRule::LongerEdge, sides("longest_edge", "longest_edge")};
    if (has("max_width") && has("max_height"))
        return {StepRule::Within, sides("max_width", "max_height")};
    return {StepRule::Stretch, values.size("size")};
}

Preprocessing::Size dividedByCropShare(Preprocessing::Size size, const SettingValues& values)
{
    const auto divided = [&values](std::int64_t side) {
        return values.lengthIn("crop_pct",
                               std::floor(static_cast<double>(side) / values.positive("crop_pct")));
    };
    return {divided(size.width), divided(size.height)};
}

PictureSteps convNextResizing(const PictureStep& plain, const SettingValues& values)
{
    if (plain.rule != StepRule::ShorterEdge && plain.rule != StepRule::Stretch)
        throw values.refusal("size");
    if (plain.size.height >= 384)
        return {{StepRule::Stretch, plain.size}};
    return {{StepRule::ShorterEdge, dividedByCropShare(plain.size, values)},
            {StepRule::Crop, plain.size}};
}

PictureStep dptResizing(const SettingValues& values)
{
    const Preprocessing::Size size = values.size("size");
    const std::int64_t multiple = values.length("ensure_multiple_of");
    if (values.isOn("keep_aspect_ratio"))
        return {.rule = StepRule::LeastChange, .size = size, .multiple = multiple};
    const auto nearest = [&](std::int64_t side) {
        const double count = std::rint(static_cast<double>(side) / static_cast<double>(multiple));
        return values.lengthIn("ensure_multiple_of", count * static_cast<double>(multiple));
    };
    return {StepRule::Stretch, {nearest(size.width), nearest(size.height)}};
}

/// Donut alone lists its width first.
Preprocessing::Size donutSize(const SettingValues& values)
{
    const Preprocessing::Size size = values.size("size");
    return values.at("size").is_array() ? Preprocessing::Size{size.height, size.width} : size;
}

PictureSteps donutResizing(const SettingValues& values)
{
    const Preprocessing::Size size = donutSize(values);
    const std::int64_t shorter = std::min(size.width, size.height);
    PictureSteps steps;
    if (values.isOn("do_align_long_axis"))
        steps.push_back({StepRule::AlignLongAxis, size});
    if (values.isOn("do_resize"))
        steps.push_back({StepRule::ShorterEdge, {shorter, shorter}});
    if (values.isOn("do_thumbnail"))
        steps.push_back({StepRule::Thumbnail, size});
    return steps;
}

PictureSteps resizingOf(const SettingValues& values, const ImageProcessor& processor)
{
    using enum ImageProcessor::Sizing;
    const ImageProcessor::Sizing sizing =
        isNameless(processor) && values.has("crop_pct") && !values.isOn("do_center_crop")
        ? ConvNext
        : processor.sizing;
    if (sizing == Donut)
        return donutResizing(values);
    if (!values.isOn("do_resize") || (isNameless(processor) && !values.has("size")))
        return {};
    if (sizing == Glpn)
        return {{.rule = StepRule::ShrinkToMultiple, .multiple = values.length("size_divisor")}};
    if (sizing == Dpt)
        return {dptResizing(values)};

    PictureStep step = plainResizing(values, processor);
    if (step.rule == StepRule::BothEdges && sizing == Sam)
        step = {StepRule::LongerEdge, {step.size.height, step.size.height}};
    if (step.rule == StepRule::BothEdges && sizing != Plain && sizing != Yolos)
        step = {StepRule::ShorterEdge, {step.size.width, step.size.width}};
    if (sizing == ConvNext)
        return convNextResizing(step, values);
    if (sizing == Levit && step.rule == StepRule::ShorterEdge) {
        const std::int64_t edge =
            values.lengthIn("size", std::floor(256.0 / 224 * static_cast<double>(step.size.width)));
        step.size = {edge, edge};
    } else if (sizing == PoolFormer && values.has("crop_pct")) {
        step = {step.size.width == step.size.height ? StepRule::ShorterEdge : StepRule::Stretch,
                dividedByCropShare(step.size, values)};
    } else if (sizing == Yolos && step.rule == StepRule::BothEdges) {
        step.multiple = 16;
    }
    return {step};
}

std::optional<PictureStep> paddingOf(const SettingValues& values, const ImageProcessor& processor)
{
    using enum ImageProcessor::Padding;
    if (!values.isOn("do_pad"))
        return std::nullopt;
    switch (processor.padding) {
    case Zeros:
        if (values.has("pad_size"))
            return PictureStep{StepRule::ZerosAtEnd, values.size("pad_size")};
        if (isNameless(processor))
            throw values.refusal("do_pad");
        break;
    case Dpt:
        if (values.has("size_divisor"))
            return PictureStep{.rule = StepRule::ZerosAroundToMultiple,
                               .multiple = values.length("size_divisor")};
        break;
    case Donut:
        return PictureStep{StepRule::PadAround, donutSize(values)};
    case Swin2sr:
        return PictureStep{
            .rule = StepRule::MirrorToMultiple,
            .multiple = values.length(values.has("size_divisor") ? "size_divisor" : "pad_size")};
    case Owlv2:
        return PictureStep{.rule = StepRule::PadEndToSquare};
    case Llava: {
        PictureStep step{.rule = StepRule::PadAroundToSquare};
        for (const double level : values.perChannel("image_mean"))
            step.fill.push_back(static_cast<int>(255 * std::clamp(level, 0.0, 1.0)));
        return step;
    }
    }
    return std::nullopt;
}

PictureSteps stepsOf(const SettingValues& values, const ImageProcessor& processor)
{
    using enum ImageProcessor::Padding;
    PictureSteps steps = resizingOf(values, processor);
    const std::optional<PictureStep> padding = paddingOf(values, processor);
    const bool padsFirst = processor.padding == Owlv2 || processor.padding == Llava;
    const bool padsLast = !padsFirst && processor.padding != Donut;
    if (padding && !padsLast)
        steps.insert(padsFirst ? steps.begin() : steps.end(), *padding);
    if (values.isOn("do_center_crop"))
        steps.push_back({StepRule::Crop, values.size("crop_size")});
    if (padding && padsLast)
        steps.push_back(*padding);
    return steps;
}

/// Sets the plain size and fit that come nearest to the steps.
void approximateSteps(Preprocessing& result)
{
    using enum PictureStep::Rule;
    for (const PictureStep& step : result.steps) {
        if (step.rule == Crop) {
            result.fit = Preprocessing::Fit::Crop;
            const auto before = static_cast<double>(result.size.value_or(step.size).height);
            result.cropShare = std::clamp(static_cast<double>(step.size.height) / before,
                                          Preprocessing::leastCropShare, 1.0);
        } else if (step.rule == PadAround || step.rule == PadAroundToSquare
                   || step.rule == PadEndToSquare || step.rule == ZerosAtEnd) {
            result.fit = Preprocessing::Fit::Pad;
        }
        if (step.rule == BothEdges)
            result.size = {step.size.width, step.size.width};
        else if (step.size != Preprocessing::Size())
            result.size = step.size;
    }
}

/// Folds the factor, the offset and both normalizations into one mean and one deviation.
void readPixelScale(const SettingValues& values, bool normalizes, Preprocessing& result)
{
    const bool rescales = values.isOn("do_rescale");
    const double factor = rescales ? values.positive("rescale_factor") : 1;
    const double offset = rescales && values.isOn("rescale_offset") ? 1 : 0;
    const bool isUnit = std::abs((255 * factor) - 1) < 1e-6;
    const bool dividesTwice = values.isOn("include_top");
    result.scaling = isUnit ? Preprocessing::Scaling::Unit : Preprocessing::Scaling::Raw;
    if (!normalizes && !dividesTwice && offset == 0 && (isUnit || factor == 1))
        return;
    const double unit = isUnit ? 1 : factor;
    for (const double mean : normalizes ? values.perChannel("image_mean") : std::vector{0.0})
        result.mean.push_back(static_cast<float>((mean + offset) / unit));
    const int power = (normalizes ? 1 : 0) + (dividesTwice ? 1 : 0);
    for (const double deviation : power > 0 ? values.perChannel("image_std") : std::vector{1.0}) {
        if (deviation <= 0)
            throw values.refusal("image_std");
        result.deviation.push_back(static_cast<float>(std::pow(deviation, power) / unit));
    }
}

Preprocessing::Filter processorFilterOf(const SettingValues& values)
{
    if (!values.has("resample"))
        return Preprocessing::Filter::Bilinear;
    const nlohmann::json& number = values.at("resample");
    if (!number.is_number_unsigned() || number > static_cast<int>(Preprocessing::Filter::Hamming))
        throw values.refusal("resample");
    return static_cast<Preprocessing::Filter>(number.get<int>());
}

} // namespace

Preprocessing settingsOfProcessor(const nlohmann::json& saved, const ImageProcessor& processor)
{
    const SettingValues values(withClassDefaults(saved, processor));
    const bool namesNormalization = !isNameless(processor) || saved.contains("do_normalize")
        || values.has("image_mean") || values.has("image_std");
    Preprocessing result{.bgr = values.isOn("do_flip_channel_order"),
                         .filter = processor.padding == ImageProcessor::Padding::Owlv2
                             ? Preprocessing::Filter::Gaussian
                             : processorFilterOf(values),
                         .steps = stepsOf(values, processor),
                         .resizesUnrounded = processor.resizesUnrounded,
                         .overWhite = values.isOn("do_convert_rgb"),
                         .isScaleStated = namesNormalization || saved.contains("do_rescale")
                             || saved.contains("rescale_factor")};
    approximateSteps(result);
    for (PictureStep& step : result.steps) {
        if (step.rule == StepRule::Crop && processor.hasOnlyTorchvision)
            step.rule = StepRule::PadAround;
    }
    readPixelScale(values, namesNormalization && values.isOn("do_normalize"), result);
    return result;
}

} // namespace quantscope
