#include "engine/audit/stored_codes.h"
#include "engine/audit/stored_layers.h"
#include "engine/base/error.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Scales or zero points as they are stored, before nodes spread them over the codes.
struct Spread {
    const Tensor* values = nullptr;
    std::int64_t axis = 0;
    std::int64_t blockSize = 0; ///< 0 unless a Gather repeats each value along `axis`.
};

class ExpansionReader {
public:
    explicit ExpansionReader(const Graph& graph)
        : m_index(graph)
        , m_constants(graph, m_index)
    {
    }

    /// Reads `product` as codes at that input times scales at the other. Throws if it is not so.
    void read(const Node& product, std::size_t input, ExpandedWeights& found) const
    {
        const Node* cast = m_constants.producerOf(product.input(input));
        const Node* shift = cast != nullptr && cast->is("Sub") ? cast : nullptr;
        if (shift != nullptr)
            cast = m_constants.producerOf(shift->input(0));
        if (cast == nullptr || !cast->is("Cast"))
            return;
        const Node* lookup = m_constants.producerOf(cast->input(0));
        if (lookup != nullptr && !lookup->is("Gather"))
            lookup = nullptr;
        const Tensor* codes = m_constants.find((lookup != nullptr ? lookup : cast)->input(0));
        if (codes == nullptr || codes->size() < 2)
            return;
        const Spread scales = spreadOf(product.input(1 - input), false);
        const Tensor* zeroPoints =
            shift != nullptr ? spreadOf(shift->input(1), true).values : nullptr;
        if (scales.values == nullptr || scales.values->rank() > codes->rank()
            || (shift != nullptr && zeroPoints == nullptr))
            return;
        const auto [axis, blockSize] = layoutOf(scales, codes->shape());
        found[(lookup != nullptr ? *lookup : product).output()] = {
            assemble(codes, scales.values, zeroPoints, axis, blockSize), product.output()};
    }

    /// Lets a layer's weight be found under the name that the layer reads.
    void followToLayer(const Node& layer, ExpandedWeights& found) const
    {
        if (const auto source = found.find(m_constants.operandOf(layer, 1)); source != found.end())
            found.emplace(layer.input(1), ExpandedWeight(source->second));
    }

private:
    [[nodiscard]] Spread spreadOf(std::string value, bool areCodes) const
    {
        Spread spread;
        for (int steps = 0; steps < 4; ++steps) {
            const Node* node = m_constants.producerOf(value);
            if (node == nullptr || !(node->is("Gather") || (areCodes && node->is("Cast"))))
                break;
            if (const Tensor* blocks = m_constants.find(node->input(1))) {
                const std::vector<std::int64_t> numbers = toVector<std::int64_t>(*blocks);
                spread.axis = node->attributeOr<std::int64_t>("axis", 0);
                spread.blockSize = std::max<std::int64_t>(std::ranges::count(numbers, 0), 1);
                for (std::int64_t i = 0; i < std::ssize(numbers); ++i) {
                    if (numbers[i] != i / spread.blockSize)
                        return {};
                }
            }
            value = node->input(0);
        }
        spread.values = m_constants.find(value);
        return spread;
    }

    /// The axis and the block size. Scales that vary along one axis are per channel; those that
    /// vary along several have one block along the axis that is left.
    [[nodiscard]] static std::pair<std::int64_t, std::int64_t> layoutOf(const Spread& scales,
                                                                        const Shape& codes)
    {
        if (scales.blockSize > 0)
            return {scales.axis, scales.blockSize};
        Shape shape = scales.values->shape();
        shape.insert(shape.begin(), codes.size() - shape.size(), 1);
        const auto varies = [](std::int64_t length) { return length > 1; };
        if (std::ranges::count_if(shape, varies) <= 1)
            return {std::ranges::max_element(shape) - shape.begin(), 0};
        const auto [own, whole] = std::ranges::mismatch(shape, codes);
        return own == shape.end()
            ? std::pair<std::int64_t, std::int64_t>(0, 1)
            : std::pair<std::int64_t, std::int64_t>(own - shape.begin(), *whole);
    }

    GraphIndex m_index;
    StoredConstants m_constants;
};

} // namespace

ExpandedWeights findExpandedWeights(const Graph& graph)
{
    const Graph flat = flattened(graph);
    const ExpansionReader reader(flat);
    ExpandedWeights found;
    for (const Node& node : flat.nodes) {
        // A layer of another type than float32 reads the product through a Cast.
        if (const auto narrowed = found.find(node.input(0));
            node.is("Cast") && narrowed != found.end() && narrowed->second.result == node.input(0))
            found.emplace(node.output(), ExpandedWeight(narrowed->second));
        if (node.is("ConvTranspose"))
            reader.followToLayer(node, found);
        for (std::size_t input = 0; node.is("Mul") && input < 2; ++input) {
            try {
                reader.read(node, input, found);
            } catch (const Error& error) {
                if (error.kind() != Error::Kind::BadInput)
                    throw;
            }
        }
    }
    return found;
}

} // namespace quantscope
