#include "engine/export/storage_form.h"

#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Returns the scales in float32. Those that the format keeps in a byte are stored narrow.
std::string storeNarrowScales(GraphBuilder& builder, const std::string& name,
                              const QuantParams& params, const Shape& shape)
{
    const ScaleKind kind = infoOf(params.format).scaleKind;
    if (kind == ScaleKind::Float32)
        return builder.storeOnce(name + "_scale", Tensor::from(shape, params.scales));
    // ONNX Runtime cannot cast E8M0, and bfloat16 holds the same powers of two.
    const Tensor narrow = kind == ScaleKind::Fp8
        ? scalesOf(params, shape)
        : convert(Tensor::from(shape, params.scales), DType::BFloat16);
    std::string scales = builder.cast(builder.storeOnce(name + "_scale", narrow), DType::Float32);
    if (kind != ScaleKind::Fp8)
        return scales;
    return builder.compute(
        "Mul",
        {scales,
         builder.store(name + "_global_scale", Tensor::from<float>({}, {params.globalScale}))},
        name + "_block_scale");
}

} // namespace

bool hasZeroPoints(const QuantParams& params)
{
    return std::ranges::any_of(params.zeroPoints, [](std::int32_t code) { return code != 0; });
}

Shape broadcastShape(const Grouping& grouping, const Shape& shape)
{
    Shape result = grouping.scaleShape(shape);
    if (grouping.granularity == Granularity::Channel)
        result.resize(shape.size() - grouping.axis, 1);
    return result;
}

std::string storeBlockNumbers(GraphBuilder& builder, const std::string& name,
                              const Grouping& grouping)
{
    std::vector<std::int32_t> blocks(grouping.length);
    for (std::size_t i = 0; i < blocks.size(); ++i)
        blocks[i] = static_cast<std::int32_t>(i / grouping.blockSize);
    return builder.storeOnce(name + "_blocks", Tensor::from({std::ssize(blocks)}, blocks));
}

std::string scaleCodes(GraphBuilder& builder, const std::string& name, const std::string& codes,
                       const std::string& scales, const std::string& zeroPoints)
{
    std::string values = builder.cast(codes, DType::Float32);
    if (!zeroPoints.empty())
        values = builder.compute("Sub", {values, zeroPoints}, name + "_shifted");
    return builder.compute("Mul", {values, scales}, name + "_expanded");
}

std::string expandAtLoad(GraphBuilder& builder, const std::string& name,
                         const QuantizedTensor& weight, DType type)
{
    return builder.atLoad([&] {
        const QuantParams& params = weight.params;
        const Grouping& grouping = params.grouping;
        const Shape shape = broadcastShape(grouping, weight.codes.shape());
        const std::string codes = builder.storeOnce(name + "_quantized", weight.codes);
        std::string scales = storeNarrowScales(builder, name, params, shape);
        std::string zeroPoints;
        if (hasZeroPoints(params))
            zeroPoints =
                builder.cast(builder.storeOnce(name + "_zero_point",
                                               packCodes(params.format, shape, params.zeroPoints)),
                             DType::Float32);
        if (grouping.isBlocked() && grouping.blocks > 1) {
            const std::string blocks = storeBlockNumbers(builder, name, grouping);
            for (std::string* value : {&scales, &zeroPoints}) {
                if (!value->empty())
                    *value = builder.compute("Gather", {*value, blocks}, *value + "_spread",
                                             {{"axis", static_cast<std::int64_t>(grouping.axis)}});
            }
        }
        const std::string values = scaleCodes(builder, name, codes, scales, zeroPoints);
        return type == DType::Float32 ? values : builder.cast(values, type);
    });
}

} // namespace quantscope
