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

} // namespace

ImageInput::ImageInput(const std::vector<ValueInfo>& inputs, Preprocessing preprocessing)
    : m_input(inputs.at(0))
    , m_shape(m_input.shape.value_or(Shape()))
    , m_steps(std::move(preprocessing))
{
    std::copy_if(
        inputs.begin() + 1, inputs.end(), std::back_inserter(m_masks), [](const ValueInfo& input) {
            return roleOf(input) == InputRole::Mask && input.shape && input.shape->size() == 3;
        });
    if (inputs.size() > 1 + m_masks.size())
        throw badInput("Pictures can feed only a model with one input, and this one has ",
                       inputs.size(), ". Save the feeds as a .npz file.");
    const auto isChannels = [](std::int64_t length) { return length == 1 || length == 3; };
    const std::size_t rank = m_shape.size();
    // Hugging Face's exporter leaves even the channels open.
    if (m_input.name == "pixel_values" && rank == 4 && m_shape[1] == ValueInfo::anyLength)
        m_shape[1] = 3;
    if ((rank != 3 && rank != 4) || (!isChannels(m_shape[rank - 3]) && !isChannels(m_shape.back()))
        || (!isFloating(m_input.dtype) && m_input.dtype != DType::UInt8))
        throw badInput("The model's input ", inQuotes(m_input.name), " takes ",
                       describeType(m_input), ", which is not pictures of 1 or 3 channels.");
    m_channelsFirst = isChannels(m_shape[rank - 3]);
    m_channels = m_channelsFirst ? m_shape[rank - 3] : m_shape.back();
    const std::size_t heightAxis = rank - (m_channelsFirst ? 2 : 3);
    chooseSize(m_shape[heightAxis], m_shape[heightAxis + 1]);

    if (m_input.dtype == DType::UInt8) {
        if (m_steps.scaling == Scaling::ImageNet || !m_steps.mean.empty()
            || !m_steps.deviation.empty())
            throw badInput("The model takes uint8 pixels, which cannot be normalized.");
        m_steps.scaling = Scaling::Raw;
    }
    m_steps.mean = perChannel(m_steps.mean, m_steps, {0.485F, 0.456F, 0.406F}, 0, m_channels);
    m_steps.deviation =
        perChannel(m_steps.deviation, m_steps, {0.229F, 0.224F, 0.225F}, 1, m_channels);
    if (std::ranges::min(m_steps.deviation) <= 0)
        throw badInput("A standard deviation must be above 0.");
}

void ImageInput::chooseSize(std::int64_t height, std::int64_t width)
{
    const auto allows = [](std::int64_t declared, std::int64_t wanted) {
        return declared == ValueInfo::anyLength || declared == wanted;
    };
    if (m_steps.size) {
        if (!allows(height, m_steps.size->height) || !allows(width, m_steps.size->width))
            throw badInput("The size ", m_steps.size->width, 'x', m_steps.size->height,
                           " does not suit the model, which takes ", describeType(m_input), '.');
    } else if (height > 0 && width > 0) {
        m_steps.size = {width, height};
    } else if (height > 0 || width > 0 || batch() > 1) {
        throw badInput("The model takes ", describeType(m_input), ", so the pictures need a size.");
    }
    constexpr std::int64_t mostPixels = std::int64_t{1} << 28U;
    if (const Preprocessing::Size size = m_steps.size.value_or(Preprocessing::Size{1, 1});
        size.width > mostPixels / size.height / static_cast<std::int64_t>(batch()))
        throw badInput("The model's input ", inQuotes(m_input.name), " takes ",
                       describeType(m_input), ", and the limit for one batch of pictures is ",
                       mostPixels, " pixels.");
}

std::size_t ImageInput::batch() const
{
    return m_shape.size() == 4 ? std::max<std::int64_t>(m_shape.front(), 1) : 1;
}

Picture ImageInput::prepare(const Path& file) const
{
    const Picture picture = readPicture(file, m_channels);
    return m_steps.size ? fitted(picture, *m_steps.size, m_steps.fit, m_steps.cropShare) : picture;
}

NamedTensor ImageInput::tensorOf(const std::vector<Picture>& pictures) const
{
    const float divisor = m_steps.scaling == Scaling::Raw ? 1 : 255;
    const auto channels = static_cast<std::size_t>(m_channels);
    std::vector<float> values;
    for (const Picture& picture : pictures) {
        for (std::size_t i = 0; i < picture.pixels.size(); i += channels) {
            for (std::size_t channel = 0; channel < channels; ++channel) {
                const float pixel =
                    picture.pixels[i + (m_steps.bgr ? channels - 1 - channel : channel)];
                values.push_back(((pixel / divisor) - m_steps.mean[channel])
                                 / m_steps.deviation[channel]);
            }
        }
    }
    Tensor tensor = Tensor::from(
        {std::ssize(pictures), pictures.front().height, pictures.front().width, m_channels},
        values);
    if (m_channelsFirst)
        tensor = transpose(tensor, {0, 3, 1, 2});
    if (m_shape.size() == 3)
        tensor = tensor.reshaped({tensor.shape().begin() + 1, tensor.shape().end()});
    return {m_input.name, convert(tensor, m_input.dtype)};
}

std::vector<NamedTensor> ImageInput::feedOf(const std::vector<Picture>& pictures) const
{
    std::vector<NamedTensor> feed{tensorOf(pictures)};
    for (const ValueInfo& mask : m_masks) {
        const Shape whole{std::ssize(pictures), pictures.front().height, pictures.front().width};
        Shape shape = mask.shape.value_or(whole);
        std::ranges::transform(
            shape, whole, shape.begin(),
            [](std::int64_t fixed, std::int64_t own) { return fixed < 0 ? own : fixed; });
        feed.push_back(
            {mask.name, convert(broadcastTo(Tensor::from<float>({}, {1}), shape), mask.dtype)});
    }
    return feed;
}

std::optional<Picture> pictureOf(const Tensor& input, bool isBgr)
{
    constexpr std::int64_t leastSide = 8;
    const Shape& shape = input.shape();
    const auto isColours = [](std::int64_t length) { return length == 1 || length == 3; };
    if (shape.size() != 4 || shape[0] != 1 || !isConvertible(input.dtype())
        || !(isColours(shape[1]) || isColours(shape[3])))
        return std::nullopt;
    const Tensor pixels = isColours(shape[3]) ? input : transpose(input, {0, 2, 3, 1});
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
