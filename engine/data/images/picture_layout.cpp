// Each rule rounds as the library that it stands for, because a picture that is off by one pixel
// is another input altogether.
#include "engine/data/images/picture_layout.h"

#include "engine/base/error.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace quantscope {
namespace {

using Size = Preprocessing::Size;
using Step = Preprocessing::Step;
using Rule = Step::Rule;

double real(std::int64_t length)
{
    return static_cast<double>(length);
}

std::int64_t roundedDown(double length)
{
    return static_cast<std::int64_t>(std::floor(length));
}

/// Rounds ties to even, as Python does.
std::int64_t rounded(double length)
{
    return std::llrint(length);
}

Size withEdges(Size picture, std::int64_t shorter, std::int64_t longer)
{
    return picture.width <= picture.height ? Size{shorter, longer} : Size{longer, shorter};
}

Size withinEdges(Size picture, const Step& step)
{
    const auto [shorter, longer] = std::minmax(picture.width, picture.height);
    double edge = real(step.size.width);
    if (real(longer) / real(shorter) * edge > real(step.size.height))
        edge = real(step.size.height * shorter) / real(longer);
    // Only YOLOS has a multiple, and it resizes an upright picture whose width is already right.
    const bool isKept =
        rounded(edge) == shorter && (step.multiple == 1 || picture.width >= picture.height);
    const Size size = isKept
        ? picture
        : withEdges(picture, rounded(edge), roundedDown(edge * real(longer) / real(shorter)));
    return {size.width - (size.width % step.multiple), size.height - (size.height % step.multiple)};
}

Size thumbnailOf(Size picture, Size limit)
{
    Size size{std::min(picture.width, limit.width), std::min(picture.height, limit.height)};
    if (picture.height > picture.width)
        size.width = picture.width * size.height / picture.height;
    else if (picture.width > picture.height)
        size.height = picture.height * size.width / picture.width;
    return picture.width <= limit.width && picture.height <= limit.height ? picture : size;
}

/// Returns nothing unless the step resizes.
std::optional<Size> resizedBy(const Step& step, Size picture)
{
    const double width = real(picture.width);
    const double height = real(picture.height);
    const double across = real(step.size.width) / width;
    const double down = real(step.size.height) / height;
    const auto [shorter, longer] = std::minmax(picture.width, picture.height);
    const std::int64_t multiple = step.multiple;
    switch (step.rule) {
    case Rule::Stretch:
        return step.size;
    case Rule::ShorterEdge:
        return withEdges(picture, step.size.width, step.size.width * longer / shorter);
    case Rule::LongerEdge: {
        const double scale = real(step.size.width) / real(longer);
        return Size{roundedDown((width * scale) + 0.5), roundedDown((height * scale) + 0.5)};
    }
    case Rule::BothEdges:
        return withinEdges(picture, step);
    case Rule::Within:
        return Size{roundedDown(width * std::min(across, down)),
                    roundedDown(height * std::min(across, down))};
    case Rule::Cover:
    case Rule::Contain: {
        const auto [least, most] =
            std::minmax({width / real(step.size.width), height / real(step.size.height)});
        const double ratio = step.rule == Rule::Cover ? least : most;
        return Size{rounded(width / ratio), rounded(height / ratio)};
    }
    case Rule::LeastChange: {
        const double scale = std::abs(1 - across) < std::abs(1 - down) ? across : down;
        return Size{rounded(scale * width / real(multiple)) * multiple,
                    rounded(scale * height / real(multiple)) * multiple};
    }
    case Rule::ShrinkToMultiple:
        return Size{picture.width / multiple * multiple, picture.height / multiple * multiple};
    case Rule::Thumbnail:
        return thumbnailOf(picture, step.size);
    default:
        return std::nullopt;
    }
}

/// Returns the window of a step that crops or pads.
PictureArea windowOf(const Step& step, Size picture)
{
    const auto middle = [picture](Size size, const auto& half) {
        return PictureArea{half(picture.width - size.width), half(picture.height - size.height),
                           size};
    };
    const auto towardsZero = [](std::int64_t excess) { return excess / 2; };
    const auto nextMultiple = [&step](std::int64_t side) {
        return ((side / step.multiple) + 1) * step.multiple;
    };
    const std::int64_t longer = std::max(picture.width, picture.height);
    switch (step.rule) {
    case Rule::Crop:
        return middle(step.size, [](std::int64_t excess) { return roundedDown(real(excess) / 2); });
    case Rule::CropRounded:
        return middle(step.size, [](std::int64_t excess) {
            return excess < 0 ? excess / 2 : rounded(real(excess) / 2);
        });
    case Rule::PadAround:
        return middle(step.size, towardsZero);
    case Rule::PadAroundToSquare:
        return middle({longer, longer}, towardsZero);
    case Rule::PadEndToSquare:
        return {.size = {longer, longer}};
    case Rule::MirrorToMultiple:
        return {.size = {nextMultiple(picture.width), nextMultiple(picture.height)}};
    case Rule::ZerosAroundToMultiple:
        return middle({nextMultiple(picture.width - 1), nextMultiple(picture.height - 1)},
                      towardsZero);
    default:
        if (picture.width > step.size.width || picture.height > step.size.height)
            throw badInput("it has ", picture.width, " by ", picture.height,
                           " pixels when it is to be padded to ", step.size.width, " by ",
                           step.size.height);
        return {.size = step.size};
    }
}

void requireUsableSize(Size size)
{
    if (std::min(size.width, size.height) < 1)
        throw badInput("it is too small or too narrow for the model's picture settings");
    if (size.width > mostPicturePixels / size.height)
        throw badInput("the model's picture settings make it ", size.width, " by ", size.height,
                       " pixels, and 268 million are the limit");
}

} // namespace

PictureArea PictureLayout::content() const
{
    const PictureStage& last = stages.back();
    const auto& [left, top, size] = last.window;
    return {std::max<std::int64_t>(-left, 0) - frame.left,
            std::max<std::int64_t>(-top, 0) - frame.top,
            {std::min(left + size.width, last.resized.width) - std::max<std::int64_t>(left, 0),
             std::min(top + size.height, last.resized.height) - std::max<std::int64_t>(top, 0)}};
}

PictureLayout layOutPicture(Size picture, const std::vector<Step>& steps)
{
    PictureLayout layout;
    layout.turnsClockwise = std::ranges::any_of(steps, [picture](const Step& step) {
        return step.rule == Rule::AlignLongAxis
            && (picture.width - picture.height) * (step.size.width - step.size.height) < 0;
    });
    if (layout.turnsClockwise)
        std::swap(picture.width, picture.height);
    const auto addStage = [&layout](Size size) {
        if (!layout.stages.empty())
            requireUsableSize(layout.stages.back().window.size);
        layout.stages.push_back({.resized = size, .window = {.size = size}});
        layout.frame = {.size = size};
    };
    addStage(picture);
    bool isWindowSet = false;
    for (const Step& step : steps) {
        const Size size = layout.stages.back().window.size;
        requireUsableSize({std::min<std::int64_t>(size.width, 1), size.height});
        if (const std::optional<Size> resized = resizedBy(step, size)) {
            addStage(*resized);
            isWindowSet = false;
        } else if (step.rule == Rule::ZerosAtEnd || step.rule == Rule::ZerosAroundToMultiple) {
            layout.frame = windowOf(step, size);
        } else if (step.rule != Rule::AlignLongAxis) {
            if (std::exchange(isWindowSet, true))
                addStage(size);
            PictureStage& stage = layout.stages.back();
            stage.window = windowOf(step, size);
            stage.fill = step.fill;
            stage.padsByMirroring = step.rule == Rule::MirrorToMultiple;
            layout.frame = {.size = stage.window.size};
        }
    }
    requireUsableSize(layout.frame.size);
    return layout;
}

PictureLayout layOutPicture(Size picture, Size size, Preprocessing::Fit fit, double cropShare)
{
    using Fit = Preprocessing::Fit;
    const auto widened = [&](std::int64_t side) -> std::int64_t {
        return fit == Fit::Crop ? std::lround(real(side) / cropShare) : side;
    };
    Size scaled{widened(size.width), widened(size.height)};
    if (fit != Fit::Stretch) {
        const auto proportional = [](std::int64_t side, std::int64_t to, std::int64_t from) {
            return std::max<std::int64_t>(((2 * side * to) + from) / (2 * from), 1);
        };
        const bool isWider = picture.width * size.height > size.width * picture.height;
        if (isWider == (fit == Fit::Crop))
            scaled.width = proportional(picture.width, scaled.height, picture.height);
        else
            scaled.height = proportional(picture.height, scaled.width, picture.width);
    }
    const PictureArea window = windowOf({.rule = Rule::PadAround, .size = size}, scaled);
    return {.stages = {{.resized = scaled, .window = window}}, .frame = {.size = size}};
}

} // namespace quantscope
