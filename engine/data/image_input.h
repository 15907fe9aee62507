#pragma once

#include "engine/data/images/picture.h"
#include "engine/model/graph.h"

namespace quantscope {

/// Turns pictures into what one model takes.
class ImageInput {
public:
    /// Throws unless the model has one input of pictures, besides masks, that `preprocessing`
    /// suits.
    ImageInput(const std::vector<ValueInfo>& inputs, Preprocessing preprocessing);

    /// The pictures in one feed.
    [[nodiscard]] std::size_t batch() const;
    [[nodiscard]] bool isGrey() const { return m_channels == 1; }
    [[nodiscard]] bool resizes() const { return m_steps.size.has_value(); }
    [[nodiscard]] bool takesBytes() const { return m_input.dtype == DType::UInt8; }

    /// The file at the size that the model sees. Throws, with a clause, if it cannot be read.
    [[nodiscard]] Picture prepare(const Path& file) const;

    /// Of `batch()` prepared pictures.
    [[nodiscard]] NamedTensor tensorOf(const std::vector<Picture>& pictures) const;

    /// That tensor, and a mask of ones for each input that takes one.
    [[nodiscard]] std::vector<NamedTensor> feedOf(const std::vector<Picture>& pictures) const;

private:
    void chooseSize(std::int64_t height, std::int64_t width);

    ValueInfo m_input;
    std::vector<ValueInfo> m_masks;
    Shape m_shape;
    Preprocessing m_steps;
    bool m_channelsFirst = true;
    std::int64_t m_channels = 3;
};

/// One sample's input, stretched over the range of a byte; nothing unless it is shaped as a
/// picture.
[[nodiscard]] std::optional<Picture> pictureOf(const Tensor& input, bool isBgr);

} // namespace quantscope
