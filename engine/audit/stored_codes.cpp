#include "engine/audit/stored_codes.h"

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/model/constant_ops.h"
#include "engine/quant/transposed_codes.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

std::vector<float> scalesAsFloats(const Tensor& scales)
{
    const bool isFp8 = scales.dtype() == DType::Float8E4M3;
    if (!isFp8 && scales.dtype() != DType::Float8E8M0)
        return toVector<float>(scales);
    std::vector<float> values(scales.size());
    std::ranges::transform(scales.values<std::uint8_t>(), values.begin(), [isFp8](int code) {
        return isFp8 ? e4m3().decode(code) : std::ldexp(1.0F, code - 127);
    });
    return values;
}

} // namespace

StoredConstants::StoredConstants(const Graph& graph, const GraphIndex& index)
    : m_graph(graph)
    , m_index(index)
{
}

std::string StoredConstants::operandOf(const Node& layer, std::size_t input) const
{
    std::string value = layer.input(input);
    if (!layer.is("ConvTranspose") || input != 1)
        return value;
    for (const char* op : {"Reshape", "Transpose", "Reshape"}) {
        const Node* node = producerOf(value);
        if (node == nullptr || !node->is(op))
            break;
        value = node->input(0);
    }
    return value;
}

const Node* StoredConstants::producerOf(const std::string& value) const
{
    const std::optional<std::size_t> at = m_index.producer(value);
    return at ? &m_graph.nodes[*at] : nullptr;
}

const Tensor* StoredConstants::find(const std::string& value, int steps) const
{
    const Node* node = producerOf(value);
    if (node == nullptr)
        return m_index.constant(value);
    if (node->is("Constant"))
        return node->attribute<Tensor>("value");
    if (steps == 0 || !node->isAnyOf({"Cast", "Mul", "Identity", "Reshape", "Transpose"}))
        return nullptr;
    if (!m_made.contains(value))
        m_made.emplace(value, evaluate(*node, steps - 1));
    const std::optional<Tensor>& made = m_made.at(value);
    return made ? &*made : nullptr;
}

std::optional<Tensor> StoredConstants::evaluate(const Node& node, int steps) const
{
    std::vector<const Tensor*> inputs;
    for (const std::string& input : node.inputs) {
        if (inputs.emplace_back(find(input, steps)) == nullptr)
            return std::nullopt;
    }
    if (inputs.empty())
        return std::nullopt;
    const Tensor& first = *inputs.front();
    if (node.is("Cast") && first.dtype() == DType::Float8E4M3)
        return Tensor::from(first.shape(), scalesAsFloats(first));
    if (node.is("Transpose") && first.rank() == 2
        && node.attributeOr("perm", Shape{1, 0}) == Shape{1, 0})
        return transposedCodes(first);
    const std::size_t largest = std::ranges::max(inputs, {}, &Tensor::size)->size();
    const std::optional<std::vector<Tensor>> values = evaluateConstant(node, inputs, largest);
    return values ? std::optional(values->front()) : std::nullopt;
}

QuantizedTensor assemble(const Tensor* codes, const Tensor* scales, const Tensor* zeroPoints,
                         std::int64_t axis, std::int64_t blockSize)
{
    if (codes == nullptr || scales == nullptr || codes->size() == 0)
        throw badInput("no constant");
    const auto format = std::ranges::find(formats(), codes->dtype(), &FormatInfo::storage);
    if (format == formats().end()
        || (zeroPoints != nullptr && zeroPoints->dtype() != codes->dtype()))
        throw badInput("another format");
    Grouping grouping = Grouping::perTensor(codes->shape());
    if (scales->size() > 1)
        grouping = blockSize > 0 ? Grouping::perBlock(codes->shape(), axis, blockSize)
                                 : Grouping::perChannel(codes->shape(), axis);
    QuantParams params{format->format, fullCodeRange(format->format), grouping,
                       scalesAsFloats(*scales),
                       zeroPoints != nullptr ? unpackCodes(*zeroPoints) : std::vector{0}};
    if (params.zeroPoints.size() == 1)
        params.zeroPoints.assign(params.scales.size(), std::int32_t{params.zeroPoints.front()});
    if (params.scales.size() != grouping.groupCount()
        || params.zeroPoints.size() != params.scales.size())
        throw badInput("scales of another shape");
    return {*codes, std::move(params)};
}

QuantizedTensor unpackNBits(const NBitsPacking& packing, const Tensor* packed, const Tensor* scales,
                            const Tensor* zeroPoints)
{
    const std::int64_t bits = packing.bits;
    const std::int64_t rows = std::max<std::int64_t>(packing.rows, 1);
    const std::int64_t blockSize = std::max<std::int64_t>(packing.blockSize, 1);
    const std::int64_t length = std::max<std::int64_t>(packing.length, 1);
    if (packed == nullptr || (bits != 2 && bits != 4 && bits != 8))
        throw badInput("another format");
    const Format format = std::array{Format::UInt2, Format::UInt4, Format::UInt8}.at(bits / 4);
    const auto unpadded = [&](const Tensor& bytes, std::int64_t columns) {
        const std::vector<std::int32_t> all = unpackCodes(Tensor::fromBytes(
            infoOf(format).storage, {std::ssize(bytes.bytes()) * 8 / bits}, bytes.bytes()));
        const std::int64_t stride = std::ssize(all) / rows;
        if (bytes.dtype() != DType::UInt8 || stride < columns)
            throw badInput("another layout");
        std::vector<std::int32_t> kept;
        for (std::int64_t row = 0; row < rows; ++row)
            kept.insert(kept.end(), all.begin() + (row * stride),
                        all.begin() + (row * stride) + columns);
        return packCodes(format, {rows, columns}, kept);
    };
    const Tensor codes = unpadded(*packed, length);
    const Tensor zeros = zeroPoints != nullptr
        ? unpadded(*zeroPoints, static_cast<std::int64_t>(divideRoundingUp(length, blockSize)))
        : packCodes(format, {}, std::array{1 << (bits - 1)});
    return assemble(&codes, scales, &zeros, 1, blockSize);
}

} // namespace quantscope
