#include "engine/export/table_lookup.h"

#include "engine/export/nbits_form.h"
#include "engine/export/storage_form.h"

#include <bit>

namespace quantscope {
namespace {

std::string lookUpCodes(const LayerToWrite& written, const QuantizedTensor& table)
{
    GraphBuilder& builder = written.builder;
    const LayerWeight& weight = written.layer.weights.front();
    const std::string& name = weight.name;
    const std::string& indices = written.node.input(1);
    const QuantParams& params = table.params;
    const Grouping& grouping = params.grouping;
    if (params.scales.size() == 1 && infoOf(params.format).isByteInteger()) {
        GraphBuilder::Coded coded = written.weights.store(written.layer, weight, table);
        coded.codes = written.appendKernel("Gather", {coded.codes, indices});
        return builder.dequantize(coded);
    }

    const std::string codes = written.appendKernel(
        "Gather", {builder.storeOnce(name + "_quantized", table.codes), indices});
    const bool variesByEntry = grouping.isBlocked()
        || (grouping.granularity == Granularity::Channel && grouping.axis == 0);
    const auto perCode = [&](const std::string& suffix, const Tensor& stored) {
        std::string value = builder.storeOnce(name + suffix, stored);
        if (variesByEntry)
            value = builder.compute("Gather", {value, indices}, value + "_gathered");
        if (grouping.isBlocked() && grouping.blocks > 1)
            value = builder.compute("Gather", {value, storeBlockNumbers(builder, name, grouping)},
                                    value + "_spread", {{"axis", std::int64_t{-1}}});
        return value;
    };
    const Shape shape = broadcastShape(grouping, table.codes.shape());
    const std::string scales = perCode("_scale", Tensor::from(shape, params.scales));
    const std::string zeroPoints = hasZeroPoints(params)
        ? builder.cast(perCode("_zero_point", packCodes(params.format, shape, params.zeroPoints)),
                       DType::Float32)
        : "";
    return scaleCodes(builder, written.layer.result, codes, scales, zeroPoints);
}

/// The operands in MatMulNBits's packing, so that a tied output layer can share them.
std::vector<std::string> packedAsForNBits(const LayerToWrite& written, const QuantizedTensor& table)
{
    GraphBuilder& builder = written.builder;
    const GraphBuilder::Weight& stored = storeForNBits(written, table, true);
    std::vector<std::string> operands = stored.operands.inputs;
    operands.insert(operands.begin(), builder.atLoad([&] {
        return builder.compute("Reshape",
                               {stored.codes, builder.storeList(stored.name + "_shape", {0, -1})},
                               stored.name + "_rows");
    }));
    return operands;
}

/// The operands in ONNX's own 4-bit types. Without blocks, each row is one block.
std::vector<std::string> packedAsInOnnx(const LayerToWrite& written, const QuantizedTensor& table)
{
    GraphBuilder& builder = written.builder;
    const std::string& name = written.layer.weights.front().name;
    QuantParams params = table.params;
    const Shape shape{
        table.codes.shape()[0],
        static_cast<std::int64_t>(params.grouping.isBlocked() ? params.grouping.blocks : 1)};
    params.scales.resize(elementCount(shape), table.params.scales.front());
    params.zeroPoints.resize(elementCount(shape), table.params.zeroPoints.front());
    std::vector<std::string> operands{
        builder.storeOnce(name + "_quantized", table.codes),
        builder.storeOnce(name + "_scale", Tensor::from(shape, params.scales))};
    if (hasZeroPoints(params) || !infoOf(params.format).isSigned)
        operands.push_back(builder.storeOnce(name + "_zero_point",
                                             packCodes(params.format, shape, params.zeroPoints)));
    return operands;
}

std::string lookUpBlocks(const LayerToWrite& written, const QuantizedTensor& table)
{
    const Grouping& grouping = table.params.grouping;
    const bool sharesPacking = written.plan.lookup == TableLookup::NBitsBlocks;
    std::vector<std::string> inputs =
        sharesPacking ? packedAsForNBits(written, table) : packedAsInOnnx(written, table);
    inputs.insert(inputs.begin() + 1, written.node.input(1));
    const std::size_t blockSize = grouping.isBlocked()
        ? grouping.blockSize
        : std::bit_ceil(std::max<std::size_t>(table.codes.shape()[1], 16));
    std::vector<Attribute> attributes{{"gather_axis", std::int64_t{0}},
                                      {"quantize_axis", std::int64_t{1}},
                                      {"block_size", static_cast<std::int64_t>(blockSize)}};
    if (const std::int64_t bits = infoOf(table.params.format).bits; bits != 4)
        attributes.push_back({"bits", bits});
    return written.appendKernel("GatherBlockQuantized", inputs, attributes, microsoftDomain);
}

} // namespace

void writeLookup(const LayerToWrite& written, const QuantizedTensor& table)
{
    const std::string values = written.plan.lookup == TableLookup::Codes
        ? lookUpCodes(written, table)
        : lookUpBlocks(written, table);
    if (written.layer.dtype != DType::Float32)
        static_cast<void>(written.builder.cast(values, written.layer.dtype));
    written.builder.nameLastResult(written.layer.result);
}

} // namespace quantscope
