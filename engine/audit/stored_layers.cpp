#include "engine/audit/stored_layers.h"

#include "engine/audit/stored_codes.h"
#include "engine/base/error.h"
#include "engine/model/operators.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

class Finder {
public:
    Finder(const Graph& graph, const GraphIndex& index, const ExpandedWeights& expanded)
        : m_graph(graph)
        , m_index(index)
        , m_expanded(expanded)
        , m_constants(graph, index)
    {
    }

    [[nodiscard]] StoredLayer read(std::size_t position) const
    {
        const Node& node = m_graph.nodes[position];
        StoredLayer layer{position, floatOperatorOf(node), {}, node.firstOutput(), {}};
        if (const auto table = m_expanded.find(layer.result); table != m_expanded.end())
            return {position, layer.op, table->second.weight, table->second.result};
        if (operatorOf(node).kind == LayerKind::Lookup && constantAt(node, 0) != nullptr
            && !m_expanded.contains(node.input(0)))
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
        layer.weight = weightOfOperator(
            node, *kind, kind->scale > 0 ? constantAt(node, kind->scale) : scalesAfter(layer));
        if (kind->resultScale > 0 && !node.input(kind->resultScale).empty())
            layer.resultParams = {node.input(kind->resultScale), node.input(kind->resultScale + 1)};
        layer.hasDynamicInput = node.op.starts_with("DynamicQuantize")
            || node.attributeOr<std::int64_t>("accuracy_level", 0) == 4;
        if (const Node* source = kind->resultScale > 0 ? &node : producerOf(node.input(0));
            source != nullptr && (source == &node || source->op.ends_with("QuantizeLinear")))
            readInput(*source, layer);
        if (node.op == "QAttention")
            layer.result.clear();
        else if (layer.hasDynamicInput && !layer.input)
            passTokenScale(layer);
        return layer;
    }

private:
    [[nodiscard]] QuantizedTensor weightOfOperator(const Node& node, const IntegerOperands& kind,
                                                   const Tensor* scales) const
    {
        const Tensor* codes = constantAt(node, kind.weight);
        const Tensor* zeroPoints = constantAt(node, kind.zeroPoint);
        const auto number = [&node](const char* name, std::int64_t fallback) {
            return node.attributeOr(name, fallback);
        };
        if (codes == nullptr || scales == nullptr || codes->rank() == 0)
            throw badInput("no constant");
        const std::int64_t bits = number("bits", 4);
        if (node.op == "MatMulNBits")
            return unpackNBits({number("N", 1), number("K", 1), bits, number("block_size", 1)},
                               codes, scales, zeroPoints);
        if (kind.standsFor == "Gather") {
            const std::int64_t blockSize = number("block_size", 128);
            if (codes->dtype() != DType::UInt8 || codes->rank() != 2 || bits < 1)
                return assemble(codes, scales, zeroPoints, number("quantize_axis", 1), blockSize);
            return unpackNBits({codes->shape()[0], codes->shape()[1] * 8 / bits, bits, blockSize},
                               codes, scales, zeroPoints);
        }
        if (kind.standsFor == "LSTM" && codes->rank() == 3 && isConvertible(codes->dtype())) {
            // Each direction's matrix is transposed, and has scales of its own.
            const Tensor turned = transpose(*codes, {0, 2, 1});
            if (scales->rank() < 2 || turned.shape()[0] == 1)
                return assemble(&turned, scales, zeroPoints, scales->rank() < 2 ? 0 : 1, 0);
            return assemble(&turned, scales, zeroPoints, 2, turned.shape()[2]);
        }
        const bool isByRow = kind.standsFor == "Conv" || number("transB", 0) != 0;
        return assemble(codes, scales, zeroPoints, isByRow ? 0 : -1, 0);
    }

    /// Whether `value` is worked out from the greatest or least of some computed values.
    [[nodiscard]] bool isMeasuredScale(const std::string& value, int steps = 3) const
    {
        const Node* node = producerOf(value);
        if (node == nullptr || node->op.starts_with("Reduce"))
            return node != nullptr && node->isAnyOf({"ReduceMax", "ReduceMin"});
        return steps > 0 && node->isAnyOf({"Max", "Div", "Mul"})
            && isMeasuredScale(node->input(0), steps - 1);
    }

    /// Moves the layer's result past the Mul that gives each token its scale back.
    void passTokenScale(StoredLayer& layer) const
    {
        const std::optional<GraphIndex::Use> use = m_index.soleUse(layer.result);
        if (use && m_graph.nodes[use->node].is("Mul")
            && isMeasuredScale(m_graph.nodes[use->node].input(1)))
            layer.result = m_graph.nodes[use->node].output();
    }

    [[nodiscard]] const Tensor* constantAt(const Node& node, std::size_t input) const
    {
        return m_constants.find(node.input(input));
    }

    [[nodiscard]] const Node* producerOf(const std::string& value) const
    {
        return m_constants.producerOf(value);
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
        const Node* inner =
            constantAt(dequantizer, 1) == nullptr ? producerOf(dequantizer.input(1)) : nullptr;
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
        const Node* before = producerOf(source.input(0));
        layer.hasDynamicInput = scale == nullptr
            || (before != nullptr && before->is("Div") && isMeasuredScale(before->input(1)));
        const DType type = zeroPoint != nullptr ? zeroPoint->dtype() : DType::UInt8;
        if (scale == nullptr || layer.hasDynamicInput || scale->size() != 1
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

    /// The first input that is made of stored codes.
    [[nodiscard]] QuantizedTensor dequantizedWeight(const Node& layer) const
    {
        for (const std::size_t input : {1, 0}) {
            if (const auto found = m_expanded.find(layer.input(input)); found != m_expanded.end())
                return found->second.weight;
            const Node* source = constantDequantizerOf(m_constants.operandOf(layer, input));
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
    const ExpandedWeights& m_expanded;
    StoredConstants m_constants;
};

} // namespace

std::vector<StoredLayer> findStoredLayers(const Graph& graph, const GraphIndex& index,
                                          const ExpandedWeights& expanded)
{
    const Finder finder(graph, index, expanded);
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

bool maySaturate(const Graph& graph, const StoredLayer& layer)
{
    const Node& node = graph.nodes[layer.node];
    const Tensor& codes = layer.weight.codes;
    // The kernel of a depthwise convolution widens its codes first, and only the optimizer turns
    // int8 inputs into uint8.
    const bool isDepthwise =
        node.attributeOr<std::int64_t>("group", 1) > 1 && codes.rank() > 1 && codes.shape()[1] == 1;
    const bool staysSigned =
        operatorOf(node).integer && layer.input && layer.input->format == Format::Int8;
    if (codes.dtype() != DType::Int8 || (!layer.input && !layer.hasDynamicInput)
        || node.op == "MatMulNBits" || isDepthwise || staysSigned)
        return false;
    // Two products of 255 and 64 still fit 16 bits.
    return std::ranges::any_of(codes.values<std::int8_t>(),
                               [](std::int8_t code) { return code < -64 || code > 64; });
}

} // namespace quantscope
