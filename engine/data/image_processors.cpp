// The facts in this table are those of transformers 5.27.
#include "engine/data/image_processors.h"

#include "engine/base/text.h"

#include <algorithm>
#include <array>

namespace quantscope {
namespace {

using Sizing = ImageProcessor::Sizing;
using Padding = ImageProcessor::Padding;

constexpr std::string_view halfStatistics = R"("image_mean": 0.5, "image_std": 0.5)";
constexpr std::string_view imageNetStatistics =
    R"("image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225])";
constexpr std::string_view clipStatistics = R"("image_mean": [0.48145466, 0.4578275, 0.40821073],
                                               "image_std": [0.26862954, 0.26130258, 0.27577711])";

constexpr std::string_view detrDefaults = R"("size": 800, "max_size": 1333, "do_pad": true)";

// The values of `resample` are Pillow's: 2 is bilinear, and 3 is bicubic.
constexpr std::array imageProcessors = std::to_array<ImageProcessor>({
    {.classes = "ViT",
     .modelTypes =
         "vit vit_mae vit_msn swin swinv2 swiftformer dinat nat ijepa clipseg mgp-str trocr",
     .defaults = R"("size": 224)",
     .statistics = halfStatistics},
    {.classes = "DeiT",
     .modelTypes = "deit",
     .defaults = R"("size": 256, "resample": 3, "do_center_crop": true, "crop_size": 224)",
     .statistics = halfStatistics},
    {.classes = "Beit",
     .modelTypes = "beit data2vec-vision",
     .defaults = R"("size": 224, "resample": 3, "crop_size": 224)",
     .statistics = halfStatistics,
     .ignored = "do_pad"},
    {.classes = "Pvt",
     .modelTypes = "pvt pvt_v2",
     .defaults = R"("size": 224, "resample": 3)",
     .statistics = imageNetStatistics},
    {.classes = "CLIP",
     .modelTypes = "clip clip_vision_model aimv2 aimv2_vision_model altclip florence2 git groupvit "
                   "kosmos-2 metaclip_2 mlcd vipllava xclip",
     .defaults = R"("size": 224, "resample": 3, "do_center_crop": true, "crop_size": 224,
                    "do_convert_rgb": true, "use_square_size": false)",
     .statistics = clipStatistics,
     .numberIsShorterEdge = true},
    {.classes = "Bit ChineseCLIP",
     .modelTypes = "bit dinov2 dinov2_with_registers focalnet hiera pixio chinese_clip",
     .defaults = R"("size": 224, "resample": 3, "do_center_crop": true, "crop_size": 224,
                    "do_convert_rgb": true)",
     .statistics = clipStatistics,
     .numberIsShorterEdge = true},
    {.classes = "Llava",
     .modelTypes = "llava",
     .defaults = R"("size": 224, "resample": 3, "do_center_crop": true, "crop_size": 224,
                    "do_convert_rgb": true)",
     .statistics = clipStatistics,
     .numberIsShorterEdge = true,
     .padding = Padding::Llava},
    {.classes = "Siglip",
     .modelTypes = "siglip siglip_vision_model colpali gemma3n paligemma",
     .defaults = R"("size": [224, 224], "resample": 3, "do_convert_rgb": true)",
     .statistics = halfStatistics,
     .numberIsShorterEdge = true},
    {.classes = "Blip",
     .modelTypes = "blip blip-2 instructblip",
     .defaults = R"("size": 384, "resample": 3, "do_convert_rgb": true)",
     .statistics = clipStatistics},
    {.classes = "DINOv3ViT",
     .modelTypes = "dinov3_vit dinov3_convnext",
     .defaults = R"("size": 224)",
     .statistics = imageNetStatistics,
     .ignored = "do_pad",
     .resizesUnrounded = true,
     .hasOnlyTorchvision = true},
    {.classes = "ConvNext",
     .modelTypes = "convnext convnextv2 cvt regnet resnet",
     .defaults = R"("size": 384, "resample": 3, "crop_pct": 0.875)",
     .statistics = halfStatistics,
     .ignored = "do_pad",
     .numberIsShorterEdge = true,
     .sizing = Sizing::ConvNext},
    {.classes = "MobileNetV1",
     .modelTypes = "mobilenet_v1",
     .defaults = R"("size": 256, "do_center_crop": true, "crop_size": 224)",
     .statistics = halfStatistics,
     .numberIsShorterEdge = true},
    {.classes = "MobileNetV2",
     .modelTypes = "mobilenet_v2",
     .defaults = R"("size": 256, "do_center_crop": true, "crop_size": 224)",
     .statistics = halfStatistics,
     .ignored = "do_pad",
     .numberIsShorterEdge = true},
    {.classes = "MobileViT",
     .modelTypes = "mobilevit mobilevitv2",
     .defaults = R"("size": 224, "resample": 3, "do_center_crop": true, "crop_size": 256,
                    "do_flip_channel_order": true)",
     .ignored = "do_normalize do_pad",
     .numberIsShorterEdge = true},
    {.classes = "EfficientNet",
     .modelTypes = "efficientnet align",
     .defaults = R"("size": 346, "resample": 3, "crop_size": 289, "rescale_offset": false,
                    "include_top": true)",
     .statistics = halfStatistics,
     .ignored = "do_pad"},
    {.classes = "Levit",
     .modelTypes = "levit",
     .defaults = R"("size": 224, "resample": 3, "do_center_crop": true, "crop_size": 224)",
     .statistics = imageNetStatistics,
     .numberIsShorterEdge = true,
     .sizing = Sizing::Levit},
    {.classes = "PoolFormer",
     .modelTypes = "poolformer",
     .defaults = R"("size": 224, "resample": 3, "do_center_crop": true, "crop_size": 224,
                    "crop_pct": 0.9)",
     .statistics = imageNetStatistics,
     .numberIsShorterEdge = true,
     .sizing = Sizing::PoolFormer},
    {.classes = "Segformer",
     .modelTypes = "segformer upernet",
     .defaults = R"("size": 512)",
     .statistics = imageNetStatistics,
     .ignored = "do_center_crop do_pad"},
    {.classes = "Detr ConditionalDetr DeformableDetr GroundingDino",
     .modelTypes = "detr table-transformer omdet-turbo conditional_detr deformable_detr lw_detr "
                   "grounding-dino mm-grounding-dino",
     .defaults = detrDefaults,
     .statistics = imageNetStatistics,
     .ignored = "do_center_crop",
     .numberIsShorterEdge = true},
    {.classes = "Yolos",
     .modelTypes = "yolos",
     .defaults = detrDefaults,
     .statistics = imageNetStatistics,
     .ignored = "do_center_crop",
     .numberIsShorterEdge = true,
     .sizing = Sizing::Yolos},
    {.classes = "RTDetr",
     .modelTypes = "rt_detr rt_detr_v2 d_fine deimv2",
     .defaults = R"("size": [640, 640], "do_normalize": false)",
     .statistics = imageNetStatistics,
     .ignored = "do_center_crop",
     .numberIsShorterEdge = true},
    {.classes = "DPT",
     .modelTypes = "dpt depth_anything",
     .defaults = R"("size": 384, "resample": 3, "keep_aspect_ratio": false,
                    "ensure_multiple_of": 1, "size_divisor": null)",
     .statistics = halfStatistics,
     .ignored = "do_center_crop",
     .sizing = Sizing::Dpt,
     .padding = Padding::Dpt},
    {.classes = "GLPN",
     .modelTypes = "glpn",
     .defaults = R"("do_normalize": false, "size_divisor": 32)",
     .ignored = "size do_center_crop do_pad",
     .sizing = Sizing::Glpn},
    {.classes = "Donut",
     .modelTypes = "donut-swin",
     .defaults = R"("size": {"height": 2560, "width": 1920}, "do_thumbnail": true,
                    "do_align_long_axis": false, "do_pad": true)",
     .statistics = halfStatistics,
     .sizing = Sizing::Donut,
     .padding = Padding::Donut},
    {.classes = "OwlViT",
     .modelTypes = "owlvit",
     .defaults = R"("size": 768, "resample": 3, "crop_size": 768, "do_convert_rgb": true,
                    "rescale": null)",
     .statistics = clipStatistics},
    {.classes = "Owlv2",
     .modelTypes = "owlv2",
     .defaults = R"("size": 960, "do_pad": true, "do_convert_rgb": true, "rescale": null)",
     .statistics = clipStatistics,
     .ignored = "do_center_crop resample",
     .padding = Padding::Owlv2,
     .resizesUnrounded = true},
    {.classes = "Sam",
     .modelTypes = "sam sam_hq",
     .defaults = R"("size": {"longest_edge": 1024}, "do_pad": true, "pad_size": 1024,
                    "do_convert_rgb": true)",
     .statistics = imageNetStatistics,
     .sizing = Sizing::Sam},
    {.classes = "Sam2",
     .modelTypes = "sam2 sam2_video edgetam",
     .defaults = R"("size": 1024, "do_convert_rgb": true)",
     .statistics = imageNetStatistics,
     .hasOnlyTorchvision = true},
    {.classes = "Swin2SR",
     .modelTypes = "swin2sr",
     .defaults = R"("do_pad": true, "size_divisor": null, "pad_size": 8)",
     .ignored = "do_resize size do_center_crop do_normalize",
     .padding = Padding::Swin2sr},
});

const ImageProcessor* findImageProcessor(std::string_view word,
                                         std::string_view ImageProcessor::* column)
{
    const auto* found = std::ranges::find_if(imageProcessors, [&](const ImageProcessor& row) {
        return isAmongWords(word, row.*column);
    });
    return found != imageProcessors.end() ? found : nullptr;
}

} // namespace

const std::string_view baseImageProcessor = R"({
    "do_convert_rgb": false,
    "do_resize": true, "size": null, "resample": 2,
    "do_center_crop": false, "crop_size": null,
    "do_rescale": true, "rescale_factor": 0.00392156862745098,
    "do_normalize": true, "image_mean": null, "image_std": null,
    "do_pad": false, "pad_size": null})";

const ImageProcessor namelessImageProcessor{
    .defaults = R"("crop_pct": null, "do_flip_channel_order": false)"};

const ImageProcessor* imageProcessorNamed(std::string_view name)
{
    for (const std::string_view ending :
         {"ImageProcessor", "ImageProcessorFast", "ImageProcessorPil", "FeatureExtractor"}) {
        if (name.ends_with(ending))
            return findImageProcessor(name.substr(0, name.size() - ending.size()),
                                      &ImageProcessor::classes);
    }
    return nullptr;
}

const ImageProcessor* imageProcessorFor(std::string_view modelType)
{
    return findImageProcessor(modelType, &ImageProcessor::modelTypes);
}

bool isAmongWords(std::string_view word, std::string_view words)
{
    return !word.empty() && std::ranges::count(split(words, ' '), word) > 0;
}

} // namespace quantscope
