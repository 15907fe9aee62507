#include "engine/recover/scale_path.h"

#include "engine/model/operators.h"
#include "engine/plan/integer_bias.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

class Tracer {
public:
    Tracer(const Model& model, const LayerMatrix& reader)
        : m_model(model)
        , m_channels(static_cast<std::int64_t>(reader.inputs()))
        , m_path{.innerAxes = reader.innerAxes}
    {
    }

    [[nodiscard]] std::optional<ScalePath> trace(std::string value) &&
    {
        while (const std::optional<std::size_t> at = m_model.index().producer(value)) {
            if (nodeAt(*at).output() != value)
                break;
            m_path.source = *at;
            if (absorbs(*at))
                return std::move(m_path);
            value = passedInput(*at);
            if (value.empty() || !m_model.index().soleUse(value))
                break;
        }
        return std::nullopt;
    }

private:
    [[nodiscard]] const Node& nodeAt(std::size_t at) const { return m_model.graph().nodes[at]; }

    [[nodiscard]] const Tensor* floatsAt(GraphIndex::Use use) const
    {
        const Tensor* constant = m_model.index().constant(nodeAt(use.node).input(use.input));
        return constant != nullptr && constant->dtype() == DType::Float32 ? constant : nullptr;
    }

    /// Adds the input to the path, if it is a constant with a value for each channel, or else one
    /// that `mayWiden` to that.
    bool take(GraphIndex::Use use, std::size_t innerAxes, bool mayWiden)
    {
        const Tensor* constant = floatsAt(use);
        if (constant == nullptr)
            return false;
        const std::size_t rank = constant->rank();
        const std::int64_t length = rank > innerAxes ? constant->shape()[rank - 1 - innerAxes] : 1;
        if (length != m_channels && (length != 1 || !mayWiden))
            return false;
        m_path.constants.push_back({use, innerAxes});
        return true;
    }

    bool takeBias(std::size_t at)
    {
        return nodeAt(at).input(biasInput).empty() || take({at, biasInput}, 0, true);
    }

    /// Runtimes make one kernel of a GELU that is spelled out, but only while its factor is 0.5.
    [[nodiscard]] bool endsGelu(const Node& node, int steps = 3) const
    {
        return std::ranges::any_of(node.inputs, [&](const std::string& input) {
            const std::optional<std::size_t> at = m_model.index().producer(input);
            return at
                && ((steps < 3 && nodeAt(*at).isAnyOf({"Erf", "Tanh"}))
                    || (steps > 1 && nodeAt(*at).isAnyOf({"Mul", "Add"})
                        && endsGelu(nodeAt(*at), steps - 1)));
        });
    }

    /// Whether the node's own constants can take the scales.
    bool absorbs(std::size_t at)
    {
        const Node& node = nodeAt(at);
        const std::size_t inner = m_path.innerAxes;
        // A constant later in the path may be what gives the value its channels.
        if (node.is("Mul") && !endsGelu(node))
            return take({at, 1}, inner, m_path.constants.empty())
                || take({at, 0}, inner, m_path.constants.empty());
        if (inner == 0 ? node.is("LayerNormalization")
                       : node.isAnyOf({"BatchNormalization", "InstanceNormalization"}))
            return take({at, 1}, 0, false) && takeBias(at);
        m_path.layer = m_model.layerAt(at);
        if (!m_path.layer)
            return false;
        const Layer& layer = m_model.layers()[*m_path.layer];
        if (whyNoMatrix(m_model, layer) || sharesWeight(m_model, layer))
            return false;
        const LayerMatrix matrix(m_model, layer);
        return std::cmp_equal(matrix.outputs(), m_channels) && matrix.innerAxes == inner
            && takeBias(at);
    }

    [[nodiscard]] std::optional<float> boundOf(std::size_t clip, std::size_t input,
                                               const char* attribute) const
    {
        if (nodeAt(clip).input(input).empty())
            return nodeAt(clip).attributeOr(attribute, FLT_MAX);
        const Tensor* bound = floatsAt({clip, input});
        return bound != nullptr && bound->size() == 1 ? std::optional(bound->values<float>()[0])
                                                      : std::nullopt;
    }

    /// The input whose scales the node hands on to its result; empty if there is none.
    std::string passedInput(std::size_t at)
    {
        const Node& node = nodeAt(at);
        if (const OperatorInfo& info = operatorOf(node);
            info.passesScale || (m_path.innerAxes > 0 && info.pools))
            return node.input(0);
        if (node.isAnyOf({"Add", "Sub"})) {
            if (take({at, 1}, m_path.innerAxes, true))
                return node.input(0);
            return take({at, 0}, m_path.innerAxes, true) ? node.input(1) : "";
        }
        const std::optional<float> upper = node.is("Clip") ? boundOf(at, 2, "max") : std::nullopt;
        // Min broadcasts from opset 8 on.
        if (!upper || boundOf(at, 1, "min") != 0 || m_model.file().opset() < 8)
            return {};
        if (*upper < FLT_MAX)
            m_path.ceilings.push_back({at, *upper});
        return node.input(0);
    }

    const Model& m_model;
    std::int64_t m_channels;
    ScalePath m_path;
};

} // namespace

std::optional<ScalePath> findScalePath(const Model& model, const Layer& reader)
{
    return Tracer(model, {model, reader}).trace(reader.activations.front().name);
}

bool isReadOnlyBy(const Model& model, const std::vector<std::size_t>& readers)
{
    const std::string& value = model.layers()[readers.front()].activations.front().name;
    const auto readsValues = [&](GraphIndex::Use use) {
        return !operatorOf(model.graph().nodes[use.node]).readsOnlyShape;
    };
    return !model.index().escapes(value)
        && std::ranges::count_if(model.index().uses(value), readsValues) == std::ssize(readers);
}

} // namespace quantscope
