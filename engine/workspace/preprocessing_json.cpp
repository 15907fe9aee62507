#include "engine/workspace/preprocessing_json.h"

#include "engine/base/choice.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace quantscope {
namespace {

/// These are in the order of `Preprocessing::Step::Rule`.
constexpr std::array stepRuleNames = std::to_array<std::string_view>(
    {"stretch", "shorter_edge", "longer_edge", "both_edges", "within", "cover", "contain",
     "least_change", "shrink_to_multiple", "thumbnail", "align_long_axis", "crop", "crop_rounded",
     "pad_around", "pad_around_to_square", "pad_end_to_square", "mirror_to_multiple",
     "zeros_at_end", "zeros_around_to_multiple"});

/// No image processor takes more than five.
constexpr std::size_t mostPictureSteps = 8;

bool takesSize(Preprocessing::Step::Rule rule)
{
    using enum Preprocessing::Step::Rule;
    return rule != ShrinkToMultiple && rule != PadAroundToSquare && rule != PadEndToSquare
        && rule != MirrorToMultiple && rule != ZerosAroundToMultiple;
}

std::string pictureSizeText(Preprocessing::Size size)
{
    return size == Preprocessing::Size() ? "" : concat(size.width, 'x', size.height);
}

Preprocessing::Step pictureStepFrom(const nlohmann::ordered_json& json)
{
    Preprocessing::Step step{.rule = parseChoice<Preprocessing::Step::Rule>(
                                 json.at("rule").get<std::string>(), stepRuleNames, "picture step"),
                             .multiple = json.at("multiple").get<std::int64_t>(),
                             .fill = json.at("fill").get<std::vector<int>>()};
    if (takesSize(step.rule))
        step.size = parseSize(json.at("size").get<std::string>());
    if (step.multiple < 1 || step.multiple > Preprocessing::maxSide)
        throw badInput("A picture step has the multiple ", step.multiple,
                       ", which is not from 1 to ", Preprocessing::maxSide, '.');
    return step;
}

} // namespace

nlohmann::ordered_json preprocessingToJson(const Preprocessing& settings)
{
    nlohmann::ordered_json steps = nlohmann::ordered_json::array();
    for (const Preprocessing::Step& step : settings.steps)
        steps.push_back({{"rule", stepRuleNames.at(static_cast<std::size_t>(step.rule))},
                         {"size", pictureSizeText(step.size)},
                         {"multiple", step.multiple},
                         {"fill", step.fill}});
    return {{"preprocess", nameOf(settings.scaling)},
            {"fit", nameOf(settings.fit)},
            {"mean", settings.mean},
            {"std", settings.deviation},
            {"bgr", settings.bgr},
            {"size", pictureSizeText(settings.size.value_or(Preprocessing::Size()))},
            {"crop_share", settings.cropShare},
            {"resample", nameOf(settings.filter)},
            {"picture_steps", steps},
            {"resizes_unrounded", settings.resizesUnrounded},
            {"over_white", settings.overWhite},
            {"scale_stated", settings.isScaleStated},
            {"picture_refusal", settings.refusal}};
}

Preprocessing preprocessingFrom(const nlohmann::ordered_json& data)
{
    Preprocessing settings{
        .scaling = parseScaling(data.at("preprocess").get<std::string>()),
        .fit = parseFit(data.at("fit").get<std::string>()),
        .mean = data.at("mean").get<std::vector<float>>(),
        .deviation = data.at("std").get<std::vector<float>>(),
        .bgr = data.at("bgr").get<bool>(),
        .cropShare = std::clamp(data.value("crop_share", 1.0), Preprocessing::leastCropShare, 1.0),
        .filter = parseFilter(data.value("resample", "bilinear")),
        .resizesUnrounded = data.value("resizes_unrounded", false),
        .overWhite = data.value("over_white", false),
        .isScaleStated = data.value("scale_stated", false),
        .refusal = printable(data.value("picture_refusal", ""))};
    if (const auto size = data.at("size").get<std::string>(); !size.empty())
        settings.size = parseSize(size);
    const nlohmann::ordered_json steps =
        data.value("picture_steps", nlohmann::ordered_json::array());
    if (steps.size() > mostPictureSteps)
        throw badInput("There are ", steps.size(), " picture steps, and the limit is ",
                       mostPictureSteps, '.');
    std::ranges::transform(steps, std::back_inserter(settings.steps), pictureStepFrom);
    return settings;
}

} // namespace quantscope
