#pragma once

#include "engine/data/images/picture.h"
#include "engine/model/graph.h"

namespace quantscope {

/// A picture that is resized, cropped and padded for a model, but not yet normalized.
struct PreparedPicture {
    Raster raster;
    PictureLayout layout;

    /// Returns it in 8 bits, with black where the model gets zeros.
    [[nodiscard]] Picture preview() const;
};

/// What reading one picture has shown, and a user might not expect.
struct PictureFacts {
    bool has16Bits = false;
    bool missesModelSize = false; ///< The library's steps give a size that the model does not take.
};

/// Turns pictures into what one model takes.
class ImageInput {
public:
    /// Throws unless the model has one input of pictures, besides masks, that `preprocessing`
    /// suits.
    ImageInput(const std::vector<ValueInfo>& inputs, Preprocessing preprocessing);

    /// The pictures in one feed.
    [[nodiscard]] std::size_t batch() const;
    [[nodiscard]] bool isGrey() const { return m_channels == 1; }
    [[nodiscard]] bool resizes() const { return m_settings.size.has_value(); }
    [[nodiscard]] bool takesBytes() const { return m_input.dtype == DType::UInt8; }

    /// Reads the file and prepares nothing. Throws, with a clause, if `prepare()` would.
    [[nodiscard]] PictureFacts check(const Path& file) const;

    /// Returns sentences about what was assumed for the pictures that have these facts.
    [[nodiscard]] std::vector<std::string> remarksOn(const std::vector<PictureFacts>& facts) const;

    /// The file at the size that the model sees. Throws, with a clause, if it cannot be read.
    [[nodiscard]] PreparedPicture prepare(const Path& file) const;

    /// Joins `batch()` prepared pictures. Smaller ones get zeros below and on the right.
    [[nodiscard]] NamedTensor tensorOf(const std::vector<PreparedPicture>& pictures) const;

    /// Returns that tensor, and for each mask one that is 1 on the picture and 0 on its padding.
    [[nodiscard]] std::vector<NamedTensor> feedOf(
        const std::vector<PreparedPicture>& pictures) const;

private:
    void chooseSize();
    [[nodiscard]] bool takes(Preprocessing::Size size) const;
    [[nodiscard]] PictureLayout layoutFor(Preprocessing::Size picture) const;

    ValueInfo m_input;
    std::vector<ValueInfo> m_masks;
    Shape m_shape;
    Preprocessing m_settings;
    Preprocessing::Size m_required; ///< A side is negative if it may be of any length.
    bool m_isScaleAssumed = false;
    bool m_channelsFirst = true;
    std::int64_t m_channels = 3;
};

/// Returns the size of the pictures that an input takes, with a negative length for an open side.
/// Returns nothing if it does not take pictures.
[[nodiscard]] std::optional<Preprocessing::Size> declaredPictureSize(const ValueInfo& input);

/// One sample's input, stretched over the range of a byte; nothing unless it is shaped as a
/// picture.
[[nodiscard]] std::optional<Picture> pictureOf(const Tensor& input, bool isBgr);

} // namespace quantscope
