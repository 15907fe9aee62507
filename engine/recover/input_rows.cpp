#include "engine/recover/input_rows.h"

#include "engine/base/parallel.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <random>

namespace quantscope {
namespace {

std::size_t rowLimit(const LayerMatrix& matrix)
{
    return std::clamp<std::size_t>(8 * matrix.columns, 8192, 16384);
}

/// How a kernel slides along one axis.
struct Slide {
    std::int64_t length; ///< Of the input.
    std::int64_t taps;
    std::int64_t stride;
    std::int64_t dilation;
    std::int64_t padding = 0; ///< At the start.
    std::int64_t steps = 0;
};

Slide slideOf(const Node& conv, const Shape& input, const Shape& weight, std::size_t axis)
{
    const auto entry = [&](const char* name, std::size_t index, std::int64_t fallback) {
        const auto* values = conv.attribute<Shape>(name);
        return values != nullptr && index < values->size() ? (*values)[index] : fallback;
    };
    Slide slide{input[axis + 2], weight[axis + 2], entry("strides", axis, 1),
                entry("dilations", axis, 1)};
    const std::int64_t reach = ((slide.taps - 1) * slide.dilation) + 1;
    const auto mode = conv.attributeOr<std::string>("auto_pad", "NOTSET");
    std::int64_t total = 0;
    if (mode.starts_with("SAME")) {
        total = std::max<std::int64_t>(
            ((slide.length - 1) / slide.stride * slide.stride) + reach - slide.length, 0);
        slide.padding = (mode == "SAME_LOWER" ? total + 1 : total) / 2;
    } else if (mode != "VALID") {
        slide.padding = entry("pads", axis, 0);
        total = slide.padding + entry("pads", axis + weight.size() - 2, 0);
    }
    slide.steps =
        std::max<std::int64_t>(slide.length + total - reach + slide.stride, 0) / slide.stride;
    return slide;
}

/// One value of a layer's input, as the rows that the layer multiplies.
class Unfolded {
public:
    Unfolded(const Node& node, const Layer& layer, const LayerMatrix& matrix, Tensor input)
        : m_input(std::move(input))
        , m_channels(matrix.inputs())
    {
        if (m_input.size() == 0)
            return;
        m_count = m_input.size() / m_channels;
        if (node.attributeOr<std::int64_t>("transA", 0) != 0)
            m_input = transpose(m_input);
        for (std::size_t axis = 0; axis < matrix.innerAxes; ++axis) {
            const Slide& slide = m_slides.emplace_back(
                slideOf(node, m_input.shape(), layer.weights.front().values.shape(), axis));
            m_plane *= slide.length;
            m_count = m_count / slide.length * slide.steps;
        }
    }

    [[nodiscard]] std::size_t count() const { return m_count; }

    void append(std::size_t row, std::vector<float>& to) const
    {
        // Within a channel, for each place in the kernel; negative in the padding.
        std::vector<std::int64_t> offsets{0};
        std::size_t steps = 1;
        for (const Slide& slide : m_slides)
            steps *= slide.steps;
        const std::size_t first = row / steps * m_channels * m_plane;
        for (const Slide& slide : m_slides) {
            steps /= slide.steps;
            const std::int64_t start =
                (static_cast<std::int64_t>(row / steps) % slide.steps * slide.stride)
                - slide.padding;
            std::vector<std::int64_t> finer;
            for (const std::int64_t offset : offsets) {
                for (std::int64_t tap = 0; tap < slide.taps; ++tap) {
                    const std::int64_t at = start + (tap * slide.dilation);
                    const bool isInside = offset >= 0 && at >= 0 && at < slide.length;
                    finer.push_back(isInside ? (offset * slide.length) + at : -1);
                }
            }
            offsets = std::move(finer);
        }
        for (std::size_t channel = 0; channel < m_channels; ++channel) {
            for (const std::int64_t offset : offsets)
                to.push_back(offset < 0 ? 0
                                        : floatAt(m_input, first + (channel * m_plane) + offset));
        }
    }

private:
    Tensor m_input;
    std::size_t m_channels;
    std::size_t m_count = 0;
    std::size_t m_plane = 1;
    std::vector<Slide> m_slides;
};

/// The feed's share of the rows: one from each of as many equal stretches.
InputSample pickRows(const Unfolded& input, const Unfolded& actual, const LayerMatrix& matrix,
                     std::size_t feed, std::size_t feeds)
{
    const std::size_t limit = rowLimit(matrix);
    const std::size_t before = feed * limit / feeds;
    const std::size_t wanted = std::min(((feed + 1) * limit / feeds) - before, input.count());
    // Feeds without a share are not counted, and a single feed is split.
    const std::size_t turn = std::min(feed, before);
    std::mt19937_64 random(feed);
    InputSample sample;
    for (std::size_t i = 0; i < wanted; ++i) {
        const std::size_t first = i * input.count() / wanted;
        const std::size_t end = (i + 1) * input.count() / wanted;
        const bool isHeldOut = feeds > 1 ? holdsOut(turn, feeds) : holdsOut(i, wanted);
        const std::size_t row = first + (random() % (end - first));
        InputRows& rows = isHeldOut ? sample.heldOut : sample.fitting;
        input.append(row, rows.exact);
        actual.append(row, rows.actual);
    }
    return sample;
}

/// The part of a model that computes the inputs of some layers.
class Probe {
public:
    Probe(GraphFile file, Execution execution, const Model& model,
          std::span<const std::size_t> layers)
    {
        Graph& graph = file.graph;
        const GraphIndex index(graph);
        graph.outputs.clear();
        for (const std::size_t layer : layers) {
            const std::size_t at = index.producer(model.layers()[layer].result).value_or(SIZE_MAX);
            const std::string& name = m_names.emplace_back(graph.nodes.at(at).input(0));
            if (index.producer(name) && std::ranges::count(m_inner, name) == 0) {
                m_inner.push_back(name);
                graph.outputs.push_back({.name = name});
            }
        }
        removeDeadNodes(graph);
        removeUnusedConstants(graph);
        if (!m_inner.empty())
            m_session.emplace(std::move(file), execution);
    }

    /// One for each layer.
    [[nodiscard]] std::vector<Tensor> run(const Feed& feed, const Job& job) const
    {
        std::unordered_map<std::string, Tensor> values;
        for (const auto& [name, tensor] : feed.inputs)
            values.emplace(name, tensor);
        const std::vector<Tensor> results =
            m_session ? m_session->run(feed.inputs, m_inner, job) : std::vector<Tensor>();
        for (std::size_t i = 0; i < results.size(); ++i)
            values.emplace(m_inner[i], results[i]);
        std::vector<Tensor> inputs(m_names.size());
        std::ranges::transform(m_names, inputs.begin(),
                               [&](const std::string& name) { return values.at(name); });
        return inputs;
    }

private:
    std::vector<std::string> m_names;
    std::vector<std::string> m_inner; ///< Those that are not the model's own inputs.
    std::optional<Session> m_session;
};

void append(const InputRows& rows, InputRows& to)
{
    to.exact.insert(to.exact.end(), rows.exact.begin(), rows.exact.end());
    to.actual.insert(to.actual.end(), rows.actual.begin(), rows.actual.end());
}

} // namespace

bool holdsOut(std::size_t index, std::size_t count)
{
    const std::size_t period = std::min<std::size_t>(4, count);
    return period > 1 && index % period == period - 1;
}

Execution referenceExecution(const Model& model)
{
    return std::ranges::any_of(model.graph().nodes, isQuantizedOperator) ? Execution::Exact
                                                                         : Execution::Deployed;
}

std::size_t sampleBytes(const LayerMatrix& matrix)
{
    return 2 * rowLimit(matrix) * matrix.groups * matrix.columns * sizeof(float);
}

std::vector<InputSample> sampleInputs(const Model& model, std::optional<GraphFile> quantized,
                                      std::span<const std::size_t> layers,
                                      const SampleSource& source, const Job& job)
{
    const Probe floatProbe(model.file(), referenceExecution(model), model, layers);
    std::optional<Probe> quantizedProbe;
    if (quantized)
        quantizedProbe.emplace(*std::move(quantized), Execution::Exact, model, layers);
    std::vector<InputSample> all(layers.size());
    forEachFeed(source, "Sampling", job, [&](std::size_t index, const Feed& feed) {
        const std::vector<Tensor> exact = floatProbe.run(feed, job);
        const std::vector<Tensor> actual = quantizedProbe ? quantizedProbe->run(feed, job) : exact;
        std::vector<InputSample> picked;
        for (std::size_t i = 0; i < layers.size(); ++i) {
            const Layer& layer = model.layers()[layers[i]];
            const Node& node = model.graph().nodes[layer.node];
            const LayerMatrix matrix(model, layer);
            // A shape may depend on values, and then no row corresponds to another.
            const Tensor& other = actual[i].shape() == exact[i].shape() ? actual[i] : exact[i];
            picked.push_back(pickRows({node, layer, matrix, exact[i]}, {node, layer, matrix, other},
                                      matrix, index, source.feedCount()));
        }
        return [&all, picked = std::move(picked)]() mutable {
            for (std::size_t i = 0; i < all.size(); ++i) {
                append(picked[i].fitting, all[i].fitting);
                append(picked[i].heldOut, all[i].heldOut);
            }
            picked.clear();
        };
    });
    return all;
}

} // namespace quantscope
