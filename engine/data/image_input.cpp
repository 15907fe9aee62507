#include "engine/data/image_input.h"

#include "engine/base/error.h"
#include "engine/data/input_roles.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

using Scaling = Preprocessing::Scaling;

/// One value for each channel, from those given or else from ImageNet's, which are for RGB.
std::vector<float> perChannel(const std::vector<float>& given, const Preprocessing& steps,
                              std::vector<float> imageNet, float neutral, std::int64_t channels)
{
    if (steps.bgr)
        std::ranges::reverse(imageNet);
    std::vector<float> values = given;
    if (values.empty())
        values = steps.scaling == Scaling::ImageNet ? imageNet : std::vector{neutral};
    if (values.size() != 1 && std::ssize(values) != channels)
        throw badInput(
            "The model takes grey pictures, so it needs one mean and one deviation, not ",
            values.size(), '.');
    values.resize(channels, values.front());
    return values;
}

bool isChannelCount(std::int64_t length)
{
    return length == 1 || length == 3;
}

Shape pictureShapeOf(const ValueInfo& input)
{
    Shape shape = input.shape.value_or(Shape());
    // Hugging Face's exporter leaves even the channels open.
    if (input.name == "pixel_values" && shape.size() == 4 && shape[1] == ValueInfo::anyLength)
        shape[1] = 3;
    return shape;
}

Preprocessing::Size largestFrameOf(const std::vector<PreparedPicture>& pictures)
{
    Preprocessing::Size size;
    for (const PreparedPicture& picture : pictures)
        size = {std::max(size.width, picture.layout.frame.size.width),
                std::max(size.height, picture.layout.frame.size.height)};
    if (size.width > mostPicturePixels / size.height / std::ssize(pictures))
        throw badInput("A batch of pictures that are padded to ", size.width, " by ", size.height,
                       " pixels exceeds the limit of ", mostPicturePixels, " pixels.");
    return size;
}

/// Calls `put(place, levels)` for each pixel, with its place in a frame that is `width` wide.
template <typename Put>
void forEachPixelInFrame(const PreparedPicture& picture, std::int64_t width, const Put& put)
{
    const auto& [raster, layout] = picture;
    const std::uint16_t* levels = raster.levels.data();
    for (std::int64_t y = 0; y < raster.size.height; ++y) {
        for (std::int64_t x = 0; x < raster.size.width; ++x, levels += raster.channels)
            put(((y - layout.frame.top) * width) + x - layout.frame.left, levels);
    }
}

/// A mask may have a fixed size of its own, as in exports of DETR, and is then sampled as the model
/// would sample it.
Tensor pixelMaskOf(const ValueInfo& mask, const std::vector<PreparedPicture>& pictures)
{
    const auto [width, height] = largestFrameOf(pictures);
    const Shape whole{std::ssize(pictures), height, width};
    Shape shape = mask.shape.value_or(whole);
    std::ranges::transform(shape, whole, shape.begin(), [](std::int64_t fixed, std::int64_t own) {
        return fixed < 0 ? own : fixed;
    });
    if (elementCount(shape) > mostPicturePixels)
        throw badInput("The model's input ", inQuotes(mask.name), " takes ", describeType(mask),
                       ", and the limit for a mask is ", mostPicturePixels, " pixels.");
    std::vector<float> values;
    for (std::int64_t i = 0; i < shape[0]; ++i) {
        const PictureArea content = pictures[i % pictures.size()].layout.content();
        for (std::int64_t y = 0; y < shape[1]; ++y) {
            for (std::int64_t x = 0; x < shape[2]; ++x)
                values.push_back(content.contains(x * width / shape[2], y * height / shape[1]) ? 1
                                                                                               : 0);
        }
    }
    return convert(Tensor::from(shape, values), mask.dtype);
}

} // namespace

Picture PreparedPicture::preview() const
{
    const auto [width, height] = layout.frame.size;
    Picture picture{width, height, raster.channels,
                    std::vector<std::uint8_t>(width * height * raster.channels)};
    forEachPixelInFrame(*this, width, [&](std::int64_t place, const std::uint16_t* levels) {
        for (std::int64_t channel = 0; channel < raster.channels; ++channel)
            picture.pixels[(place * raster.channels) + channel] =
                static_cast<std::uint8_t>(levels[channel] * Raster::white8 / raster.white);
    });
    return picture;
}

std::optional<Preprocessing::Size> declaredPictureSize(const ValueInfo& input)
{
    const Shape shape = pictureShapeOf(input);
    const std::size_t rank = shape.size();
    if ((rank != 3 && rank != 4) || (!isFloating(input.dtype) && input.dtype != DType::UInt8))
        return std::nullopt;
    if (isChannelCount(shape[rank - 3]))
        return Preprocessing::Size{shape[rank - 1], shape[rank - 2]};
    if (isChannelCount(shape.back()))
        return Preprocessing::Size{shape[rank - 2], shape[rank - 3]};
    return std::nullopt;
}

ImageInput::ImageInput(const std::vector<ValueInfo>& inputs, Preprocessing preprocessing)
    : m_input(inputs.at(0))
    , m_shape(pictureShapeOf(m_input))
    , m_settings(std::move(preprocessing))
    , m_isScaleAssumed(m_settings.isScaleAssumed() && !takesBytes())
{
    std::copy_if(
        inputs.begin() + 1, inputs.end(), std::back_inserter(m_masks), [](const ValueInfo& input) {
            return roleOf(input) == InputRole::Mask && input.shape && input.shape->size() == 3;
        });
    if (inputs.size() > 1 + m_masks.size())
        throw badInput("Pictures can feed only a model with one input, and this one has ",
                       inputs.size(), ". Save the feeds as a .npz file.");
    const std::optional<Preprocessing::Size> declared = declaredPictureSize(m_input);
    if (!declared)
        throw badInput("The model's input ", inQuotes(m_input.name), " takes ",
                       describeType(m_input), ", which is not pictures of 1 or 3 channels.");
    if (!m_settings.refusal.empty())
        throw badInput(m_settings.refusal,
                       " To do without the model's picture settings, give your own with "
                       "--preprocess (in the window: Pixel values), or save prepared pictures as a "
                       ".npz file.");
    m_channelsFirst = isChannelCount(m_shape[m_shape.size() - 3]);
    m_channels = m_channelsFirst ? m_shape[m_shape.size() - 3] : m_shape.back();
    m_required = *declared;
    chooseSize();

    if (takesBytes()) {
        if (m_settings.scaling == Scaling::ImageNet || !m_settings.mean.empty()
            || !m_settings.deviation.empty())
            throw badInput("The model takes uint8 pixels, which cannot be normalized.");
        m_settings.scaling = Scaling::Raw;
    }
    m_settings.mean =
        perChannel(m_settings.mean, m_settings, {0.485F, 0.456F, 0.406F}, 0, m_channels);
    m_settings.deviation =
        perChannel(m_settings.deviation, m_settings, {0.229F, 0.224F, 0.225F}, 1, m_channels);
    if (std::ranges::min(m_settings.deviation) <= 0)
        throw badInput("A standard deviation must be above 0.");
}

bool ImageInput::takes(Preprocessing::Size size) const
{
    return (m_required.width < 0 || m_required.width == size.width)
        && (m_required.height < 0 || m_required.height == size.height);
}

void ImageInput::chooseSize()
{
    std::optional<Preprocessing::Size>& size = m_settings.size;
    if (size) {
        if (!takes(*size))
            throw badInput("The size ", size->width, 'x', size->height,
                           " does not suit the model, which takes ", describeType(m_input), '.');
    } else if (m_required.width > 0 && m_required.height > 0) {
        size = m_required;
    } else if (m_required.width >= 0 || m_required.height >= 0 || batch() > 1) {
        throw badInput("The model takes ", describeType(m_input), ", so the pictures need a size.");
    }
    const Preprocessing::Size usual = size.value_or(Preprocessing::Size{1, 1});
    // The pictures of one batch may differ in size only if a mask tells the model so.
    if (batch() > 1 && m_masks.empty())
        m_required = usual;
    if (usual.width > mostPicturePixels / usual.height / static_cast<std::int64_t>(batch()))
        throw badInput("The model's input ", inQuotes(m_input.name), " takes ",
                       describeType(m_input), ", and the limit for one batch of pictures is ",
                       mostPicturePixels, " pixels.");
}

std::size_t ImageInput::batch() const
{
    return m_shape.size() == 4 ? std::max<std::int64_t>(m_shape.front(), 1) : 1;
}

PictureLayout ImageInput::layoutFor(Preprocessing::Size picture) const
{
    if (!m_settings.steps.empty()) {
        if (PictureLayout layout = layOutPicture(picture, m_settings.steps);
            takes(layout.frame.size))
            return layout;
    }
    return m_settings.size
        ? layOutPicture(picture, *m_settings.size, m_settings.fit, m_settings.cropShare)
        : layOutPicture(picture, {});
}

PictureFacts ImageInput::check(const Path& file) const
{
    const Raster picture = readPicture(file, 1, false);
    return {.has16Bits = picture.white == Raster::white16,
            .missesModelSize = !m_settings.steps.empty()
                && !takes(layOutPicture(picture.size, m_settings.steps).frame.size)};
}

std::vector<std::string> ImageInput::remarksOn(const std::vector<PictureFacts>& facts) const
{
    std::vector<std::string> remarks;
    if (m_isScaleAssumed)
        remarks.emplace_back(
            "Nothing states the scale of the model's pixels, so 0 to 1 was assumed. If it takes "
            "another, these figures do not hold. State it with --preprocess (in the window: Pixel "
            "values).");
    if (const std::size_t count = std::ranges::count(facts, true, &PictureFacts::has16Bits);
        count > 0)
        remarks.push_back(
            concat("In ", countOf(count, "16-bit picture"), ", the level 65535 was taken for white",
                   takesBytes() ? ", and the levels were rounded to the model's 8 bits." : "."));
    if (const std::size_t count = std::ranges::count(facts, true, &PictureFacts::missesModelSize);
        count > 0)
        remarks.push_back(concat("The model takes ", describeType(m_input),
                                 ", and its picture settings give another size to ",
                                 countOf(count, "picture"), ". For those, the fit ",
                                 inQuotes(nameOf(m_settings.fit)), " was used instead."));
    return remarks;
}

PreparedPicture ImageInput::prepare(const Path& file) const
{
    Raster picture = readPicture(file, m_channels, m_settings.overWhite);
    if (m_settings.resizesUnrounded && picture.white == Raster::white8) {
        picture.white = Raster::white16;
        for (std::uint16_t& level : picture.levels)
            level *= Raster::white16 / Raster::white8;
    }
    const PictureLayout layout = layoutFor(picture.size);
    return {fitted(std::move(picture), layout, m_settings.filter), layout};
}

NamedTensor ImageInput::tensorOf(const std::vector<PreparedPicture>& pictures) const
{
    const auto [width, height] = largestFrameOf(pictures);
    std::vector<float> values(pictures.size() * height * width * m_channels);
    float* frame = values.data();
    for (const PreparedPicture& picture : pictures) {
        const float divisor = static_cast<float>(picture.raster.white)
            / (m_settings.scaling == Scaling::Raw ? 255.0F : 1.0F);
        forEachPixelInFrame(picture, width, [&](std::int64_t place, const std::uint16_t* levels) {
            for (std::int64_t channel = 0; channel < m_channels; ++channel) {
                const float level = levels[m_settings.bgr ? m_channels - 1 - channel : channel];
                frame[(place * m_channels) + channel] =
                    ((level / divisor) - m_settings.mean[channel]) / m_settings.deviation[channel];
            }
        });
        frame += height * width * m_channels;
    }
    if (takesBytes())
        std::ranges::transform(values, values.begin(),
                               [](float value) { return std::round(value); });
    Tensor tensor = Tensor::from({std::ssize(pictures), height, width, m_channels}, values);
    if (m_channelsFirst)
        tensor = transpose(tensor, {0, 3, 1, 2});
    if (m_shape.size() == 3)
        tensor = tensor.reshaped({tensor.shape().begin() + 1, tensor.shape().end()});
    return {m_input.name, convert(tensor, m_input.dtype)};
}

std::vector<NamedTensor> ImageInput::feedOf(const std::vector<PreparedPicture>& pictures) const
{
    std::vector<NamedTensor> feed{tensorOf(pictures)};
    for (const ValueInfo& mask : m_masks)
        feed.push_back({mask.name, pixelMaskOf(mask, pictures)});
    return feed;
}

std::optional<Picture> pictureOf(const Tensor& input, bool isBgr)
{
    constexpr std::int64_t leastSide = 8;
    const Shape& shape = input.shape();
    if (shape.size() != 4 || shape[0] != 1 || !isConvertible(input.dtype())
        || !(isChannelCount(shape[1]) || isChannelCount(shape[3])))
        return std::nullopt;
    const Tensor pixels = isChannelCount(shape[3]) ? input : transpose(input, {0, 2, 3, 1});
    Picture picture{pixels.shape()[2], pixels.shape()[1], pixels.shape()[3], {}};
    if (std::min(picture.width, picture.height) < leastSide)
        return std::nullopt;
    const std::vector<double> values = toVector<double>(pixels);
    const auto [least, greatest] = std::ranges::minmax(values);
    for (const double value : values) {
        const double share = (value - least) / (greatest - least);
        picture.pixels.push_back(
            std::isfinite(share) ? static_cast<std::uint8_t>(std::lround(255 * share)) : 0);
    }
    for (std::size_t i = 0; isBgr && picture.channels == 3 && i < values.size(); i += 3)
        std::swap(picture.pixels[i], picture.pixels[i + 2]);
    return picture;
}

} // namespace quantscope
