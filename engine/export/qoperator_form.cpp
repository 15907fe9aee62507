#include "engine/export/qoperator_form.h"

#include "engine/export/storage_form.h"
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
                         builder.storeOnce(original.name + "_quantized", weight.codes),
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
    // With zero points for each column, the kernel adds them in even if all are 0.
    const bool isCentered = !isConv && written.weight && !hasZeroPoints(written.weight->params);
    const auto withZeroPoints = [&](std::vector<std::string> inputs) {
        inputs.push_back(a.zeroPoint());
        if (!isCentered)
            inputs.push_back(b.zeroPoint());
        return inputs;
    };
    std::string product;
    if (!a.tokenScale.empty() && builder.dialect().hasMicrosoftOperators) {
        // The optimizer would fold the two constant scales, and then miss this fusion.
        product = written.appendKernel("MatMulIntegerToFloat",
                                       withZeroPoints({a.codes, b.codes, a.scale(), b.scale()}), {},
                                       microsoftDomain);
    } else {
        const std::string scale = builder.compute("Mul", {a.scale(), b.scale()}, name + "_scale");
        const std::string sums = written.appendKernel(
            isConv ? "ConvInteger" : "MatMulInteger", withZeroPoints({a.codes, b.codes}),
            isConv ? node.attributes : std::vector<Attribute>());
        product =
            builder.compute("Mul", {builder.cast(sums, DType::Float32), scale}, name + "_product");
    }
    if (!a.tokenScale.empty())
        product = builder.compute("Mul", {product, a.tokenScale}, name + "_by_token");
    std::string bias = node.input(biasInput);
    if (bias.empty())
        return;
    if (isConv) {
        const Shape shape = column(-1, written.layer.weights.front().values.rank() - 1);
        bias = builder.compute("Reshape", {bias, builder.storeList(bias + "_shape", shape)},
                               bias + "_reshaped");
    }
    static_cast<void>(builder.compute("Add", {product, bias}, name + "_biased"));
}

/// The kernel takes each direction's matrix transposed, and a scale for each direction.
Coded lstmWeight(const LayerToWrite& written, const LayerWeight& original,
                 const QuantizedTensor& weight)
{
    return written.weights.once(
        written.weights.keyOf(written.layer, original, weight, "DynamicQuantizeLSTM"), [&] {
            GraphBuilder& builder = written.builder;
            const QuantParams& params = weight.params;
            const Shape own = params.grouping.scaleShape(weight.codes.shape());
            Shape shape = own;
            shape.insert(shape.begin(), weight.codes.shape().front());
            const std::string& name = original.name;
            return Coded{
                name,
                builder.storeOnce(name + "_quantized", transpose(weight.codes, {0, 2, 1})),
                {{builder.storeOnce(name + "_scale",
                                    broadcastTo(Tensor::from(own, params.scales), shape)),
                  builder.store(
                      name + "_zero_point",
                      broadcastTo(packCodes(params.format, own, params.zeroPoints), shape))},
                 {}}};
        });
}

} // namespace

void writeAsOperator(const LayerToWrite& written, const ActivationParams* result)
{
    const bool isGemm = kindOf(written.layer) == LayerKind::Gemm;
    if (written.plan.asked.activations.dynamic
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

void writeIntegerLstm(const LayerToWrite& written, const std::array<QuantizedTensor, 2>& weights)
{
    constexpr std::size_t floatInputs = 8;
    Node node = written.node;
    node.op = "DynamicQuantizeLSTM";
    node.domain = microsoftDomain;
    std::erase_if(node.attributes, [](const Attribute& each) { return each.name == "layout"; });
    node.inputs.resize(floatInputs);
    for (std::size_t i = 0; i < weights.size(); ++i) {
        const Coded stored = lstmWeight(written, written.layer.weights[i], weights.at(i));
        node.inputs[written.layer.weights[i].input] = stored.codes;
        node.inputs.insert(node.inputs.end(), {stored.scale(), stored.zeroPoint()});
    }
    written.builder.append(std::move(node));
}

} // namespace quantscope
