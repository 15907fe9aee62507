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
    [[nodiscard]] std::size_t groupAt(const QuantParams& params, std::size_t row,
                                      std::size_t block) const
    {
        return params.grouping.groupOf(elementAt(row, block * blockSize));
    }

    /// The zero point that the operator assumes where it is given none.
    [[nodiscard]] std::int32_t middleCode() const { return 1 << (bits - 1); }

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

NBitsLayout nBitsLayoutOf(const LayerToWrite& written, const QuantizedTensor& weight, bool isByRow)
{
    const Shape& shape = weight.codes.shape();
    return {.rows = static_cast<std::size_t>(shape[isByRow ? 0 : 1]),
            .length = static_cast<std::size_t>(shape[isByRow ? 1 : 0]),
            .blockSize = static_cast<std::size_t>(written.plan.asked.weights.blockSize),
            .bits = static_cast<std::size_t>(infoOf(weight.params.format).bits),
            .isByRow = isByRow};
}

/// What is added to a code to make it unsigned.
std::int32_t unsignedOffsetOf(const QuantParams& params, const NBitsLayout& layout)
{
    return infoOf(params.format).isSigned ? layout.middleCode() : 0;
}

Tensor packZeroPoints(const QuantParams& params, const NBitsLayout& layout)
{
    const std::int32_t offset = unsignedOffsetOf(params, layout);
    return layout.pack(layout.blocks(), [&](std::size_t row, std::size_t block) {
        return offset + params.zeroPoints[layout.groupAt(params, row, block)];
    });
}

GraphBuilder::Weight storePacked(GraphBuilder& builder, const std::string& name,
                                 const QuantizedTensor& weight, const NBitsLayout& layout)
{
    const QuantParams& params = weight.params;
    const std::int32_t offset = unsignedOffsetOf(params, layout);
    const std::vector<std::int32_t> codes = unpackCodes(weight.codes);
    const Tensor packed =
        layout.pack(layout.blocks() * layout.blockSize, [&](std::size_t row, std::size_t i) {
            return offset
                + (i < layout.length
                       ? codes[layout.elementAt(row, i)]
                       : params.zeroPoints[layout.groupAt(params, row, i / layout.blockSize)]);
        });
    std::vector<float> scales(layout.rows * layout.blocks());
    for (std::size_t i = 0; i < scales.size(); ++i)
        scales[i] = params.scales[layout.groupAt(params, i / layout.blocks(), i % layout.blocks())];

    const Shape shape{static_cast<std::int64_t>(layout.rows),
                      static_cast<std::int64_t>(layout.blocks())};
    GraphBuilder::Weight stored{
        name,
        builder.storeOnce(
            name + "_quantized",
            packed.reshaped({shape[0], shape[1],
                             static_cast<std::int64_t>(layout.blockSize * layout.bits / 8)})),
        {{builder.storeOnce(name + "_scale", Tensor::from(shape, scales))}, {}}};
    if (std::ranges::any_of(params.zeroPoints, [&](std::int32_t code) {
            return code + offset != layout.middleCode();
        }))
        stored.operands.inputs.push_back(
            builder.storeOnce(name + "_zero_point", packZeroPoints(params, layout)));
    return stored;
}

} // namespace

const GraphBuilder::Weight& storeForNBits(const LayerToWrite& written,
                                          const QuantizedTensor& weight, bool isByRow)
{
    const LayerWeight& original = written.layer.weights.front();
    const NBitsLayout layout = nBitsLayoutOf(written, weight, isByRow);
    return written.weights.once(
        written.weights.keyOf(written.layer, original, weight,
                              concat("MatMulNBits", layout.blockSize, isByRow)),
        [&] { return storePacked(written.builder, original.name, weight, layout); });
}

void writeAsNBits(const LayerToWrite& written, const QuantizedTensor& weight)
{
    GraphBuilder& builder = written.builder;
    const Layer& layer = written.layer;
    const bool isByRow = written.isTransposed("transB");
    const GraphBuilder::Weight& stored = storeForNBits(written, weight, isByRow);
    std::vector<Attribute> attributes{{"K", weight.codes.shape()[isByRow ? 1 : 0]},
                                      {"N", weight.codes.shape()[isByRow ? 0 : 1]},
                                      {"bits", std::int64_t{infoOf(weight.params.format).bits}},
                                      {"block_size", written.plan.asked.weights.blockSize}};
    if (written.plan.quantizesInputs())
        attributes.push_back({"accuracy_level", std::int64_t{4}}); // Its input is rounded to int8.

    // Scales of the layer's own type would not be the scales that were inspected.
    std::string value = written.node.input(0);
    if (layer.dtype != DType::Float32)
        value = builder.cast(value, DType::Float32);
    if (written.isTransposed("transA"))
        value = builder.compute("Transpose", {value}, value + "_transposed");
    std::vector<std::string> inputs{value, stored.codes};
    inputs.insert(inputs.end(), stored.operands.inputs.begin(), stored.operands.inputs.end());
    // When ONNX Runtime packs the weight, it overlooks zero points that lie in an outer graph.
    if (layer.isNested && stored.operands.inputs.size() > 1)
        inputs.back() = builder.storeHere(
            stored.name + "_zero_point",
            packZeroPoints(weight.params, nBitsLayoutOf(written, weight, isByRow)));
    value = written.appendKernel("MatMulNBits", inputs, attributes, microsoftDomain);
    if (layer.dtype != DType::Float32)
        value = builder.cast(value, layer.dtype);
    if (const std::string& bias = written.node.input(biasInput); !bias.empty())
        static_cast<void>(builder.compute("Add", {value, bias}, layer.result + "_biased"));
    builder.nameLastResult(layer.result);
}

} // namespace quantscope
