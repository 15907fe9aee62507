#include "engine/recover/input_rows.h"

#include "engine/base/parallel.h"
#include "engine/measure/sample_choice.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <random>

namespace quantscope {
namespace {

/// For the values that all feeds carry from one layer to the next, unless the fewest feeds need
/// more.
constexpr std::size_t mostHeldBytes = std::size_t{512} << 20U;
constexpr std::size_t fewestHeldFeeds = 16;
constexpr std::size_t mostHeldFeeds = 2048;

/// One in how many feeds can be held, if each takes so many bytes.
std::size_t stepFor(std::size_t feeds, std::size_t bytes)
{
    return divideRoundingUp(
        feeds, std::clamp(mostHeldBytes / (bytes + 1), fewestHeldFeeds, mostHeldFeeds));
}

std::vector<bool> thinned(const std::vector<bool>& flags, std::size_t step)
{
    std::vector<bool> kept;
    for (std::size_t i = 0; i < flags.size(); i += step)
        kept.push_back(flags[i]);
    return kept;
}

std::size_t rowLimit(const LayerMatrix& matrix)
{
    return std::clamp<std::size_t>(4 * matrix.columns, 6144, 12288);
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
    Unfolded(const Node& node, const Layer& layer, const LayerMatrix& matrix, const Tensor& input)
        : m_input(convert(input, DType::Float32))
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
        const std::span<const float> values = m_input.values<float>();
        if (m_slides.empty()) {
            const std::span<const float> own = values.subspan(row * m_channels, m_channels);
            to.insert(to.end(), own.begin(), own.end());
            return;
        }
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
        std::size_t at = to.size();
        to.resize(at + (m_channels * offsets.size()));
        for (std::size_t channel = 0; channel < m_channels; ++channel) {
            for (const std::int64_t offset : offsets)
                to[at++] = offset < 0 ? 0 : values[first + (channel * m_plane) + offset];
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
                     std::size_t feed, const std::vector<bool>& heldOut)
{
    const std::size_t feeds = heldOut.size();
    const std::size_t limit = rowLimit(matrix);
    const std::size_t before = feed * limit / feeds;
    const std::size_t wanted = std::min(((feed + 1) * limit / feeds) - before, input.count());
    std::mt19937_64 random(feed);
    InputSample sample;
    for (std::size_t i = 0; i < wanted; ++i) {
        const std::size_t first = i * input.count() / wanted;
        const std::size_t end = (i + 1) * input.count() / wanted;
        // A single feed is split.
        const bool isHeldOut = feeds > 1 ? heldOut[feed] : i % 3 == 1;
        const std::size_t row = first + (random() % (end - first));
        InputRows& rows = isHeldOut ? sample.heldOut : sample.fitting;
        input.append(row, rows.exact);
        actual.append(row, rows.actual);
    }
    return sample;
}

/// It empties the parts.
InputRows joined(std::vector<InputSample>& parts, InputRows InputSample::* which)
{
    std::size_t size = 0;
    for (const InputSample& part : parts)
        size += (part.*which).exact.size();
    InputRows all;
    all.exact.reserve(size);
    all.actual.reserve(size);
    for (InputSample& part : parts) {
        const InputRows rows = std::move(part.*which);
        all.exact.insert(all.exact.end(), rows.exact.begin(), rows.exact.end());
        all.actual.insert(all.actual.end(), rows.actual.begin(), rows.actual.end());
    }
    return all;
}

} // namespace

std::size_t sampleBytes(const LayerMatrix& matrix)
{
    return 2 * rowLimit(matrix) * matrix.groups * matrix.columns * sizeof(float);
}

InputSampler::InputSampler(const SharedRuntime& runtime, const Model& model,
                           std::optional<GraphFile> quantized, std::span<const std::size_t> layers,
                           const SampleSource& source, const Job& job)
    : m_model(model)
{
    std::vector<std::vector<NamedTensor>> feeds;
    std::size_t step = 1;
    const SampleSource::Reader next = source.read();
    for (std::size_t i = 0; i < source.feedCount(); ++i) {
        job.throwIfCancelled();
        Feed feed = next();
        if (i == 0) {
            std::size_t bytes = 0;
            for (const NamedTensor& input : feed.inputs)
                bytes += input.tensor.byteSize();
            step = stepFor(source.feedCount(), bytes);
        }
        if (i % step == 0)
            feeds.push_back(std::move(feed.inputs));
    }
    m_heldOut = thinned(chooseHeldOut(sourcesOf(source)), step);
    // A part that was quantized already must compute the same in both, and fusion may change that.
    const bool isExact = std::ranges::any_of(model.graph().nodes, isQuantizedOperator);
    m_runs.emplace_back(runtime, model.file(), isExact ? Execution::Exact : Execution::Deployed,
                        resultsOf(layers), feeds);
    if (quantized)
        m_runs.emplace_back(runtime, *std::move(quantized), Execution::Exact, resultsOf(layers),
                            std::move(feeds));
}

std::vector<std::string> InputSampler::resultsOf(std::span<const std::size_t> layers) const
{
    std::vector<std::string> results(layers.size());
    std::ranges::transform(layers, results.begin(),
                           [this](std::size_t layer) { return m_model.layers()[layer].result; });
    return results;
}

std::vector<InputSample> InputSampler::sample(std::span<const std::size_t> layers, const Job& job)
{
    using Inputs = std::vector<std::vector<Tensor>>;
    const auto advance = [&](std::size_t feed) {
        Inputs inputs;
        for (CarriedRun& run : m_runs)
            inputs.push_back(run.advance(feed, job));
        return inputs;
    };
    for (CarriedRun& run : m_runs)
        run.aimAt(resultsOf(layers), job);
    const Inputs first = advance(0);
    const std::size_t step =
        stepFor(m_heldOut.size(), m_runs.size() * m_runs.back().bytesHeldFor(0));
    m_heldOut = thinned(m_heldOut, step);
    for (CarriedRun& run : m_runs)
        run.thin(step);

    std::vector picked(layers.size(), std::vector<InputSample>(m_heldOut.size()));
    const auto pick = [&](std::size_t feed) {
        const Inputs inputs = feed == 0 ? first : advance(feed);
        for (std::size_t i = 0; i < layers.size(); ++i) {
            const Layer& layer = m_model.layers()[layers[i]];
            const Node& node = m_model.graph().nodes[layer.node];
            const LayerMatrix matrix(m_model, layer);
            const Tensor& exact = inputs.front()[i];
            // A shape may depend on values, and then no row corresponds to another.
            const Tensor& actual =
                inputs.back()[i].shape() == exact.shape() ? inputs.back()[i] : exact;
            picked[i][feed] = pickRows({node, layer, matrix, exact}, {node, layer, matrix, actual},
                                       matrix, feed, m_heldOut);
        }
    };
    parallelFor(m_heldOut.size(), pick, maxFeedsInFlight);
    std::vector<InputSample> all(layers.size());
    std::ranges::transform(picked, all.begin(), [](std::vector<InputSample>& parts) {
        return InputSample{joined(parts, &InputSample::fitting),
                           joined(parts, &InputSample::heldOut)};
    });
    return all;
}

void InputSampler::settle(std::size_t layer, const Tensor& weight, const std::vector<float>& shift)
{
    if (m_runs.size() == 1)
        return;
    const Layer& own = m_model.layers()[layer];
    Shape shape(1 + LayerMatrix(m_model, own).innerAxes, 1);
    shape.front() = std::ssize(shift);
    m_runs.back().replaceWeight(
        own.result, convert(weight, own.dtype),
        shift.empty() ? std::nullopt
                      : std::optional(convert(Tensor::from(shape, shift), own.dtype)));
}

} // namespace quantscope
