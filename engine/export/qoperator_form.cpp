#include "engine/export/qoperator_form.h"

#include "engine/plan/unsigned_codes.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

using Coded = GraphBuilder::Coded;

Coded codedInput(const LayerToWrite& written, std::size_t input)
{
    const Coded* source = written.builder.sourceOf(written.node.input(input));
    if (source == nullptr)
        throw failure("The input ", input, " of ", inQuotes(written.layer.id),
                      " was not quantized.");
    return *source;
}

Coded secondOperand(const LayerToWrite& written)
{
    return written.weight
        ? written.weights.store(written.layer, written.layer.weights.front(), *written.weight)
        : codedInput(written, 1);
}

/// A shape that puts a vector along axis 0 of a tensor of this rank.
Shape column(std::int64_t length, std::size_t rank)
{
    Shape shape(rank, 1);
    shape.front() = length;
    return shape;
}

void writeLinear(const LayerToWrite& written, const ActivationParams* result)
{
    GraphBuilder& builder = written.builder;
    const Node& node = written.node;
    const Coded a = codedInput(written, 0);
    const Coded b = secondOperand(written);
    std::vector<std::string> inputs{a.codes, a.scale(), a.zeroPoint(),
                                    b.codes, b.scale(), b.zeroPoint()};

    std::string bias;
    if (const std::optional<ActivationParams>& input = written.plan.inputs.front();
        !written.plan.bias.empty() && input && written.weight) {
        const std::vector<std::int32_t> codes =
            quantizeBias(written.plan.bias, input->params.scales.front(),
                         written.weight->params.scales)
                .codes;
        bias = builder.store(node.input(biasInput) + "_quantized",
                             Tensor::from({std::ssize(codes)}, codes));
    }
    Coded output{written.layer.result};
    if (result != nullptr)
        output.operands = builder.storeParams(output.name, result->params, {}, 0);

    std::vector<Attribute> attributes = node.attributes;
    if (node.is("Gemm")) {
        std::erase_if(attributes, [](const Attribute& each) { return each.name == "beta"; });
        inputs.push_back(bias);
    }
    inputs.insert(inputs.end(), output.operands.inputs.begin(), output.operands.inputs.end());
    if (node.is("Conv") && !bias.empty())
        inputs.push_back(bias);
    if (inputs.back().empty())
        inputs.pop_back();
    output.codes = node.is("Gemm")
        ? written.appendKernel("QGemm", inputs, attributes, microsoftDomain)
        : written.appendKernel("QLinear" + node.op, inputs, attributes);
    if (result != nullptr) {
        static_cast<void>(builder.dequantize(output));
        builder.setSource(written.layer.result, output);
    }
}

/// ConvInteger takes unsigned weights with one zero point, and its scales must lie along the
/// channels.
Coded integerConvWeight(const LayerToWrite& written, QuantizedTensor weight)
{
    if (weight.params.format == Format::Int8)
        weight = shiftedToUnsigned(std::move(weight));
    const LayerWeight& original = written.layer.weights.front();
    return written.weights.once(
        written.weights.keyOf(written.layer, original, weight, "ConvInteger"), [&] {
            GraphBuilder& builder = written.builder;
            const QuantParams& params = weight.params;
            return Coded{original.name,
                         builder.store(original.name + "_quantized", weight.codes),
                         {{builder.store(original.name + "_scale",
                                         Tensor::from(column(std::ssize(params.scales),
                                                             weight.codes.rank() - 1),
                                                      params.scales)),
                           builder.store(original.name + "_zero_point",
                                         packCodes(params.format, {},
                                                   std::span(params.zeroPoints).first(1)))},
                          {}}};
        });
}

Coded integerMatrix(const LayerToWrite& written, std::size_t input)
{
    const bool isTransposed = written.isTransposed(input == 0 ? "transA" : "transB");
    if (input == 0 || !written.weight) {
        Coded coded = codedInput(written, input);
        if (isTransposed)
            coded.codes =
                written.builder.compute("Transpose", {coded.codes}, coded.codes + "_transposed");
        return coded;
    }
    QuantizedTensor weight = *written.weight;
    if (isTransposed) {
        weight.codes = transpose(weight.codes);
        weight.params.grouping =
            Grouping::byChannel(weight.codes.shape(),
                                weight.params.scales.size() > 1 ? std::optional(1) : std::nullopt);
    }
    return written.weights.store(written.layer, written.layer.weights.front(), weight);
}

void writeInteger(const LayerToWrite& written)
{
    GraphBuilder& builder = written.builder;
    const Node& node = written.node;
    const std::string& name = written.layer.result;
    const bool isConv = node.is("Conv") && written.weight;
    const Coded a = integerMatrix(written, 0);
    const Coded b =
        isConv ? integerConvWeight(written, *written.weight) : integerMatrix(written, 1);
    const std::string scale = builder.compute("Mul", {a.scale(), b.scale()}, name + "_scale");
    const std::string sums = written.appendKernel(
        isConv ? "ConvInteger" : "MatMulInteger", {a.codes, b.codes, a.zeroPoint(), b.zeroPoint()},
        isConv ? node.attributes : std::vector<Attribute>());
    const std::string product =
        builder.compute("Mul", {builder.cast(sums, DType::Float32), scale}, name + "_product");
    std::string bias = node.input(biasInput);
    if (bias.empty())
        return;
    if (isConv) {
        const Shape shape = column(-1, written.layer.weights.front().values.rank() - 1);
        bias = builder.compute(
            "Reshape",
            {bias, builder.store(bias + "_shape", Tensor::from({std::ssize(shape)}, shape))},
            bias + "_reshaped");
    }
    static_cast<void>(builder.compute("Add", {product, bias}, name + "_biased"));
}

/// Only the entries that are looked up get dequantized.
void writeLookup(const LayerToWrite& written, const QuantizedTensor& weight)
{
    GraphBuilder& builder = written.builder;
    const std::string& name = written.layer.result;
    const std::string& indices = written.node.input(1);
    Coded table = written.weights.store(written.layer, written.layer.weights.front(), weight);
    table.codes = written.appendKernel("Gather", {table.codes, indices});
    std::string values;
    if (weight.params.scales.size() == 1) {
        values = builder.dequantize(table);
    } else {
        const Shape shape = column(-1, weight.codes.rank());
        const std::string shapeName =
            builder.store(table.name + "_shape", Tensor::from({std::ssize(shape)}, shape));
        const auto lookUp = [&](const std::string& vector) {
            return builder.compute(
                "Gather",
                {builder.compute("Reshape", {vector, shapeName}, vector + "_column"), indices},
                vector + "_gathered");
        };
        values = builder.cast(table.codes, DType::Float32);
        if (std::ranges::any_of(weight.params.zeroPoints,
                                [](std::int32_t code) { return code != 0; }))
            values = builder.compute(
                "Sub", {values, builder.cast(lookUp(table.zeroPoint()), DType::Float32)},
                name + "_shifted");
        values = builder.compute("Mul", {values, lookUp(table.scale())}, name + "_scaled");
    }
    if (written.layer.dtype != DType::Float32)
        static_cast<void>(builder.cast(values, written.layer.dtype));
}

} // namespace

void writeAsOperator(const LayerToWrite& written, const ActivationParams* result)
{
    const bool isGemm = kindOf(written.layer) == LayerKind::Gemm;
    if (kindOf(written.layer) == LayerKind::Lookup && written.weight)
        writeLookup(written, *written.weight);
    else if (written.plan.asked.activations.dynamic
             || (isGemm && !written.builder.dialect().hasMicrosoftOperators))
        writeInteger(written);
    else // QGemm's codes are of its input's type, or else it leaves floats.
        writeLinear(written,
                    result != nullptr
                            && result->params.format == written.plan.asked.activations.format
                        ? result
                        : nullptr);
    written.builder.nameLastResult(written.layer.result);
}

} // namespace quantscope
