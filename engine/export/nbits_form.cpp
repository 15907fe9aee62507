#include "engine/export/nbits_form.h"

#include "engine/base/parallel.h"

#include <algorithm>

namespace quantscope {
namespace {

/// MatMulNBits keeps a row for each output channel, of whole blocks of unsigned codes.
struct NBitsLayout {
    std::size_t rows;
    std::size_t length;
    std::size_t blockSize;
    std::size_t bits;
    bool isByRow; ///< Whether the weight lies so already.

    [[nodiscard]] std::size_t blocks() const { return divideRoundingUp(length, blockSize); }
    [[nodiscard]] std::size_t elementAt(std::size_t row, std::size_t position) const
    {
        return isByRow ? (row * length) + position : (position * rows) + row;
    }

    /// Each row's `count` fields, low bits first, and padded to whole bytes.
    template <typename FieldAt>
    [[nodiscard]] Tensor pack(std::size_t count, const FieldAt& fieldAt) const
    {
        const std::size_t rowBytes = divideRoundingUp(count * bits, 8);
        Tensor packed = Tensor::allocate(
            DType::UInt8, {static_cast<std::int64_t>(rows), static_cast<std::int64_t>(rowBytes)});
        const std::span<std::uint8_t> bytes = packed.writable<std::uint8_t>();
        std::ranges::fill(bytes, 0);
        // A few rows at a time, which share their cache lines where the weight lies by column.
        parallelChunks(rows, 16, [&](std::size_t first, std::size_t end) {
            for (std::size_t i = 0; i < count; ++i) {
                for (std::size_t row = first; row < end; ++row)
                    bytes[(row * rowBytes) + (i * bits / 8)] |= fieldAt(row, i) << (i * bits % 8);
            }
        });
        return packed;
    }
};

GraphBuilder::Weight storePacked(GraphBuilder& builder, const std::string& name,
                                 const QuantizedTensor& weight, const NBitsLayout& layout)
{
    const QuantParams& params = weight.params;
    const std::int32_t middle = 1 << (layout.bits - 1);
    const std::int32_t offset = infoOf(params.format).isSigned ? middle : 0;
    const auto groupAt = [&](std::size_t row, std::size_t block) {
        return params.grouping.groupOf(layout.elementAt(row, block * layout.blockSize));
    };
    const std::vector<std::int32_t> codes = unpackCodes(weight.codes);
    const Tensor packed =
        layout.pack(layout.blocks() * layout.blockSize, [&](std::size_t row, std::size_t i) {
            return offset
                + (i < layout.length ? codes[layout.elementAt(row, i)]
                                     : params.zeroPoints[groupAt(row, i / layout.blockSize)]);
        });
    std::vector<float> scales(layout.rows * layout.blocks());
    for (std::size_t i = 0; i < scales.size(); ++i)
        scales[i] = params.scales[groupAt(i / layout.blocks(), i % layout.blocks())];

    const Shape shape{static_cast<std::int64_t>(layout.rows),
                      static_cast<std::int64_t>(layout.blocks())};
    GraphBuilder::Weight stored{
        name,
        builder.store(
            name + "_quantized",
            packed.reshaped({shape[0], shape[1],
                             static_cast<std::int64_t>(layout.blockSize * layout.bits / 8)})),
        {{builder.store(name + "_scale", Tensor::from(shape, scales))}, {}}};
    if (std::ranges::any_of(params.zeroPoints,
                            [&](std::int32_t code) { return code + offset != middle; }))
        stored.operands.inputs.push_back(
            builder.store(name + "_zero_point",
                          layout.pack(layout.blocks(), [&](std::size_t row, std::size_t block) {
                              return offset + params.zeroPoints[groupAt(row, block)];
                          })));
    return stored;
}

} // namespace

void writeAsNBits(const LayerToWrite& written, const QuantizedTensor& weight,
                  std::int64_t blockSize)
{
    GraphBuilder& builder = written.builder;
    const Layer& layer = written.layer;
    const LayerWeight& original = layer.weights.front();
    const bool isByRow = written.isTransposed("transB");
    const std::int64_t rows = weight.codes.shape()[isByRow ? 0 : 1];
    const std::int64_t length = weight.codes.shape()[isByRow ? 1 : 0];
    const std::int64_t bits = infoOf(weight.params.format).bits;
    const GraphBuilder::Weight& stored = written.weights.once(
        written.weights.keyOf(layer, original, weight, concat("MatMulNBits", blockSize, isByRow)),
        [&] {
            return storePacked(builder, original.name, weight,
                               {static_cast<std::size_t>(rows), static_cast<std::size_t>(length),
                                static_cast<std::size_t>(blockSize), static_cast<std::size_t>(bits),
                                isByRow});
        });

    // Scales of the layer's own type would not be the scales that were inspected.
    std::string value = written.node.input(0);
    if (layer.dtype != DType::Float32)
        value = builder.cast(value, DType::Float32);
    if (written.isTransposed("transA"))
        value = builder.compute("Transpose", {value}, value + "_transposed");
    std::vector<std::string> inputs{value, stored.codes};
    inputs.insert(inputs.end(), stored.operands.inputs.begin(), stored.operands.inputs.end());
    value = written.appendKernel(
        "MatMulNBits", inputs,
        {{"K", length}, {"N", rows}, {"bits", bits}, {"block_size", blockSize}}, microsoftDomain);
    if (layer.dtype != DType::Float32)
        value = builder.cast(value, layer.dtype);
    if (const std::string& bias = written.node.input(biasInput); !bias.empty())
        static_cast<void>(builder.compute("Add", {value, bias}, layer.result + "_biased"));
    builder.nameLastResult(layer.result);
}

} // namespace quantscope
