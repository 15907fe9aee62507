#include "engine/audit/stored_layers.h"

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/model/operators.h"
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

/// Throws where the operands are not the constants of a weight that can be read.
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

/// Its rows are padded to whole blocks, and so are its rows of zero points to whole bytes.
QuantizedTensor unpackNBits(const Node& node, const Tensor* packed, const Tensor* scales,
                            const Tensor* zeroPoints)
{
    const auto attribute = [&](const char* name, std::int64_t fallback) {
        return std::max<std::int64_t>(node.attributeOr(name, fallback), 1);
    };
    const std::int64_t bits = attribute("bits", 4);
    const std::int64_t rows = attribute("N", 1);
    const std::int64_t blockSize = attribute("block_size", 1);
    const std::int64_t length = attribute("K", 1);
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

class Finder {
public:
    Finder(const Graph& graph, const GraphIndex& index)
        : m_graph(graph)
        , m_index(index)
    {
    }

    [[nodiscard]] StoredLayer read(std::size_t position) const
    {
        const Node& node = m_graph.nodes[position];
        StoredLayer layer{position, floatOperatorOf(node), {}, node.firstOutput(), {}};
        if (operatorOf(node).kind == LayerKind::Lookup && constantAt(node, 0) != nullptr)
            return lookedUp(node, std::move(layer));
        const std::optional<IntegerOperands>& kind = operatorOf(node).integer;
        if (!kind) {
            layer.weight = dequantizedWeight(node);
            for (const std::size_t input : {0, 1}) {
                if (const Node* source = dequantizerOf(node.input(input));
                    source != nullptr && constantDequantizerOf(node.input(input)) == nullptr)
                    readInput(*source, layer);
            }
            return layer;
        }
        const Tensor* scales = kind->scale > 0 ? constantAt(node, kind->scale) : scalesAfter(layer);
        const std::int64_t axis =
            layer.op == "Conv" || node.attributeOr<std::int64_t>("transB", 0) != 0 ? 0 : -1;
        layer.weight = node.op == "MatMulNBits"
            ? unpackNBits(node, constantAt(node, kind->weight), scales,
                          constantAt(node, kind->zeroPoint))
            : assemble(constantAt(node, kind->weight), scales, constantAt(node, kind->zeroPoint),
                       axis, 0);
        if (kind->resultScale > 0 && !node.input(kind->resultScale).empty())
            layer.resultParams = {node.input(kind->resultScale), node.input(kind->resultScale + 1)};
        layer.hasDynamicInput = node.op == "DynamicQuantizeMatMul";
        if (const Node* source = kind->resultScale > 0 ? &node : producerOf(node.input(0));
            source != nullptr && (source == &node || source->op.ends_with("QuantizeLinear")))
            readInput(*source, layer);
        return layer;
    }

private:
    [[nodiscard]] const Tensor* constantAt(const Node& node, std::size_t input) const
    {
        return m_index.constant(node.input(input));
    }

    [[nodiscard]] const Node* producerOf(const std::string& value) const
    {
        const std::optional<std::size_t> at = m_index.producer(value);
        return at ? &m_graph.nodes[*at] : nullptr;
    }

    /// Of a Gather of codes, which are dequantized after it with one scale.
    [[nodiscard]] StoredLayer lookedUp(const Node& gather, StoredLayer layer) const
    {
        const std::optional<GraphIndex::Use> use = m_index.soleUse(gather.output());
        const Node* next = use ? &m_graph.nodes[use->node] : nullptr;
        if (next == nullptr || next->op != "DequantizeLinear" || constantAt(*next, 1) == nullptr
            || constantAt(*next, 1)->size() != 1)
            throw badInput("no quantized table");
        layer.weight =
            assemble(constantAt(gather, 0), constantAt(*next, 1), constantAt(*next, 2), 0, 0);
        layer.result = next->output();
        return layer;
    }

    /// The codes that `dequantizer` reads, with NVFP4's two levels of scales multiplied out.
    [[nodiscard]] QuantizedTensor weightOf(const Node& dequantizer, const Tensor* codes) const
    {
        const Node* inner = producerOf(dequantizer.input(1));
        QuantizedTensor weight =
            assemble(codes, inner != nullptr ? constantAt(*inner, 0) : constantAt(dequantizer, 1),
                     constantAt(dequantizer, 2), dequantizer.attributeOr<std::int64_t>("axis", 1),
                     dequantizer.attributeOr<std::int64_t>("block_size", 0));
        if (inner == nullptr || inner->is("Cast"))
            return weight;
        const Tensor* global = inner->is("DequantizeLinear") ? constantAt(*inner, 1) : nullptr;
        if (global == nullptr || global->size() != 1)
            throw badInput("scales of another shape");
        for (float& scale : weight.params.scales)
            scale *= toVector<float>(*global).front();
        return weight;
    }

    /// The DequantizeLinear that makes `value`, directly or as good as.
    [[nodiscard]] const Node* dequantizerOf(const std::string& value, bool passesClip = false) const
    {
        const Node* source = producerOf(value);
        const auto passes = [passesClip](const Node& node) {
            return (passesClip && node.is("Clip"))
                || (node.inputs.size() == 1
                    && node.isAnyOf({"Cast", "Sum", "Identity", "Transpose"}));
        };
        while (source != nullptr && passes(*source))
            source = producerOf(source->input(0));
        return source != nullptr && source->op == "DequantizeLinear" ? source : nullptr;
    }

    /// The DequantizeLinear of the constant, stored as codes or as floats, that `value` is made
    /// from; null if it is computed.
    [[nodiscard]] const Node* constantDequantizerOf(const std::string& value) const
    {
        // A table that is also read transposed, or rounded twice, has more quantizers behind the
        // first.
        for (const Node* source = dequantizerOf(value); source != nullptr;) {
            const Node* rounding = producerOf(source->input(0));
            if (rounding == nullptr || rounding->op != "QuantizeLinear")
                return constantAt(*source, 0) != nullptr ? source : nullptr;
            if (constantAt(*rounding, 0) != nullptr)
                return source;
            source = dequantizerOf(rounding->input(0), true);
        }
        return nullptr;
    }

    /// `source` has the scale and zero point of the layer's input as its inputs 1 and 2.
    void readInput(const Node& source, StoredLayer& layer) const
    {
        const Tensor* scale = constantAt(source, 1);
        const Tensor* zeroPoint = constantAt(source, 2);
        layer.hasDynamicInput = scale == nullptr;
        const DType type = zeroPoint != nullptr ? zeroPoint->dtype() : DType::UInt8;
        if (scale == nullptr || scale->size() != 1
            || std::ranges::count(formats(), type, &FormatInfo::storage) == 0)
            return;
        const Tensor blank = Tensor::allocate(type, {});
        if (QuantParams params = assemble(&blank, scale, zeroPoint, 0, 0).params;
            std::isnormal(params.scales[0]) && params.scales[0] > 0)
            layer.input = narrowedByClip(source, std::move(params));
    }

    /// Codes of 2 or 4 bits may be carried in a byte, with a Clip before their QuantizeLinear.
    [[nodiscard]] QuantParams narrowedByClip(const Node& source, QuantParams params) const
    {
        const Node* rounding = producerOf(source.input(0));
        const Node* clip = rounding != nullptr ? producerOf(rounding->input(0)) : nullptr;
        if (clip != nullptr && clip->is("Sum") && clip->inputs.size() == 1)
            clip = producerOf(clip->input(0));
        if (clip == nullptr || !clip->is("Clip") || !infoOf(params.format).isByteInteger())
            return params;
        const auto codeAt = [&](std::size_t input, std::int32_t fallback) {
            const Tensor* bound = constantAt(*clip, input);
            return bound != nullptr && bound->size() == 1 && isQuantizable(bound->dtype())
                ? params.codec().encode(floatAt(*bound, 0), params.of(0))
                : fallback;
        };
        const CodeRange kept{codeAt(1, params.codes.lowest), codeAt(2, params.codes.highest)};
        for (const Format format : {Format::Int2, Format::UInt2, Format::Int4, Format::UInt4}) {
            const CodeRange all = fullCodeRange(format);
            if (infoOf(format).isSigned == infoOf(params.format).isSigned
                && all.lowest <= std::min(kept.lowest, params.zeroPoints[0])
                && all.highest >= std::max(kept.highest, params.zeroPoints[0])) {
                params.format = format;
                params.codes = kept;
                break;
            }
        }
        return params;
    }

    /// The first input that a DequantizeLinear makes of a constant.
    [[nodiscard]] QuantizedTensor dequantizedWeight(const Node& layer) const
    {
        for (const std::size_t input : {1, 0}) {
            const Node* source = constantDequantizerOf(layer.input(input));
            if (source == nullptr)
                continue;
            if (const Tensor* codes = constantAt(*source, 0))
                return weightOf(*source, codes);
            // Training tools keep the float weight, and a QuantizeLinear with the same parameters.
            const Node* rounding = producerOf(source->input(0));
            const Tensor* floats = rounding != nullptr && rounding->op == "QuantizeLinear"
                ? constantAt(*rounding, 0)
                : nullptr;
            const Tensor* zeroPoints = constantAt(*source, 2);
            if (floats != nullptr && isQuantizable(floats->dtype())) {
                const Tensor blank = Tensor::allocate(
                    zeroPoints != nullptr ? zeroPoints->dtype() : DType::UInt8, floats->shape());
                return rounded(*floats, weightOf(*source, &blank).params);
            }
        }
        throw badInput("no quantized weight");
    }

    static QuantizedTensor rounded(const Tensor& floats, QuantParams params)
    {
        std::vector<std::int32_t> codes(floats.size());
        for (std::size_t i = 0; i < codes.size(); ++i)
            codes[i] =
                params.codec().encode(floatAt(floats, i), params.of(params.grouping.groupOf(i)));
        return {packCodes(params.format, floats.shape(), codes), std::move(params)};
    }

    /// An Integer operator is followed by a Cast, and a Mul by its input's scale times the
    /// weight's. Moves the layer's result to there.
    const Tensor* scalesAfter(StoredLayer& layer) const
    {
        const Node* next = nullptr;
        for (const char* op : {"Cast", "Mul"}) {
            const std::optional<GraphIndex::Use> use = m_index.soleUse(layer.result);
            if (!use || !m_graph.nodes[use->node].is(op))
                return nullptr;
            next = &m_graph.nodes[use->node];
            layer.result = next->output();
        }
        for (const std::string& factor : next->inputs) {
            if (const Node* product = producerOf(factor); product != nullptr && product->is("Mul"))
                return constantAt(*product, 1) != nullptr ? constantAt(*product, 1)
                                                          : constantAt(*product, 0);
        }
        return nullptr;
    }

    const Graph& m_graph;
    const GraphIndex& m_index;
};

} // namespace

std::vector<StoredLayer> findStoredLayers(const Graph& graph, const GraphIndex& index)
{
    const Finder finder(graph, index);
    std::vector<StoredLayer> layers;
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        try {
            if (!floatOperatorOf(graph.nodes[i]).empty())
                layers.push_back(finder.read(i));
        } catch (const Error& error) {
            // Such a layer is float, or stored in a way that is not known here.
            if (error.kind() != Error::Kind::BadInput)
                throw;
        }
    }
    return layers;
}

} // namespace quantscope
