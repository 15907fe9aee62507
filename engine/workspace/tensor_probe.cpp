#include "engine/workspace/tensor_probe.h"

#include "engine/base/cancellable_lock.h"
#include "engine/base/while_unchanged.h"
#include "engine/measure/evaluator.h"
#include "engine/metrics/token_mask.h"
#include "engine/model/operators.h"
#include "engine/plan/weight_stages.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace quantscope {
namespace {

/// A model before its rewrite, and after it.
constexpr std::size_t mostSessions = 2;

/// Three panels share a page, so each is about this wide for its height.
constexpr double panelShape = 0.65;

std::size_t productOf(const Shape& shape, std::size_t first, std::size_t end)
{
    return elementCount({shape.begin() + static_cast<std::ptrdiff_t>(first),
                         shape.begin() + static_cast<std::ptrdiff_t>(end)});
}

TensorScene lookAtWeight(const Workspace& workspace, const Plan& plan, const QuantizerId& id,
                         const Job& job)
{
    const Layer& layer = workspace.model().layers().at(id.layer);
    const LayerWeight& weight = layer.weights.at(id.index);
    const LayerPlan& planned = plan.layers.at(id.layer);
    std::optional<QuantizedTensor> quantized;
    if (const std::optional<Quantizer>& quantizer = planned.weights.at(id.index)) {
        const QuantizedTensor* fitted = planned.fittedCodes(id.index);
        quantized = fitted != nullptr
            ? guardedCodes(*fitted, weight.values, *quantizer, workspace.backend(), job)
            : quantizeInStages(weight.values, weight.axes, *quantizer, workspace.backend(), job)
                  .back();
    }
    // The elements keep their order, so the channels run across only if they come last.
    const Shape& shape = weight.values.shape();
    const std::size_t channel =
        weight.axes.channel ? resolveAxis(*weight.axes.channel, shape.size()) : 0;
    const bool isLast = channel + 1 >= shape.size();
    const std::size_t split = isLast ? channel : channel + 1;
    std::pair axes("output channel", shape.size() > 2 ? "place in the channel" : "input channel");
    if (kindOf(layer) == LayerKind::Lookup)
        axes = {"entry", "channel"};
    else if (isLast)
        std::swap(axes.first, axes.second);
    return {.map = std::make_shared<TensorMap>(
                weight.values, std::move(quantized),
                MapLayout{productOf(shape, 0, split), productOf(shape, split, shape.size())}, job),
            .down = axes.first,
            .across = axes.second};
}

QuantizedTensor roundedBy(const ActivationParams& stage, const Tensor& values,
                          std::int64_t channelAxis, const Backend& backend)
{
    const Scheme& scheme = stage.scheme;
    if (!scheme.dynamic) {
        QuantParams params = stage.params;
        params.grouping = params.scales.size() == 1
            ? Grouping::perTensor(values.shape())
            : Grouping::perChannel(values.shape(), channelAxis);
        return backend.quantize(values, std::move(params));
    }
    const Quantizer quantizer =
        Quantizer::fit(scheme, Role::Activation, values.shape(), {channelAxis, channelAxis});
    return backend.quantize(values, quantizer);
}

/// Reads the feeds up to the one that holds `sample`, and leaves in `sample` its place within that.
/// `onEarlier` gets those before it, unless it is empty.
Feed feedOf(const SampleSource& source, std::size_t& sample, const Job& job,
            const std::function<void(const Feed&)>& onEarlier)
{
    if (sample >= source.sampleCount())
        throw badInput("The data has only ", countOf(source.sampleCount(), "sample"), '.');
    if (!onEarlier && source.feedCount() == source.sampleCount())
        return source.readAt({std::exchange(sample, 0)})();
    for (const SampleSource::Reader next = source.read();; job.throwIfCancelled()) {
        Feed feed = next();
        if (sample < feed.samples)
            return feed;
        sample -= feed.samples;
        if (onEarlier)
            onEarlier(feed);
    }
}

/// The sample's own part of a tensor that has one for each, and otherwise all of it.
Tensor partOf(const Tensor& tensor, const Feed& feed, std::size_t sample)
{
    const bool isBatch =
        tensor.rank() > 1 && std::cmp_equal(tensor.shape().front(), feed.samples + feed.padding);
    return isBatch ? tensor.rows(sample, 1) : tensor;
}

std::optional<Picture> pictureOf(const Feed& feed, std::size_t sample, bool isBgr)
{
    for (const auto& [name, tensor] : feed.inputs) {
        const Tensor own = partOf(tensor, feed, sample);
        if (!isConvertible(own.dtype()) || own.rank() != 4 || own.shape().front() != 1)
            continue;
        if (std::optional<PicturePair> pair = pairPictures(own, own)) {
            Picture& picture = pair->pictures.front();
            for (std::size_t i = 0; isBgr && picture.channels == 3 && i < picture.pixels.size();
                 i += 3)
                std::swap(picture.pixels[i], picture.pixels[i + 2]);
            return picture;
        }
    }
    return std::nullopt;
}

std::string labelOfToken(std::int64_t id, const std::string& text)
{
    if (text.empty())
        return concat('#', id);
    if (const std::string_view visible = trimmed(text); !visible.empty())
        return std::string(visible);
    return text.find('\n') == std::string::npos ? "(space)" : "(new line)";
}

/// Labels the rows of a matrix that has one for each token, and drops the padding at its end.
void addTokens(const Feed& feed, std::size_t sample, const Namer& textOf, const Shape& shape,
               MapLayout& layout, TensorScene& scene)
{
    const Tensor* all = findInput(feed.inputs, InputRole::Tokens);
    if (all == nullptr || shape.size() < 2)
        return;
    const std::vector<std::int64_t> ids = toVector<std::int64_t>(partOf(*all, feed, sample));
    if (std::cmp_not_equal(shape[shape.size() - 2], ids.size()))
        return;
    const std::vector<bool> isText = textPositions(feed, sample + 1, ids.size());
    const bool isOnePerRow = layout.height == ids.size();
    while (isOnePerRow && layout.height > 1 && !isText[(sample * ids.size()) + layout.height - 1])
        --layout.height;
    for (const std::int64_t id : std::span(ids).first(std::min(ids.size(), layout.height)))
        scene.tokens.push_back(labelOfToken(id, textOf ? textOf(id) : ""));
    scene.down = isOnePerRow ? "token" : "token, head by head";
}

MapLayout layOutActivation(const Shape& shape, std::int64_t channelAxis, TensorScene& scene)
{
    const std::size_t rank = shape.size();
    const std::size_t all = elementCount(shape);
    const std::size_t axis = rank == 0 ? 0 : resolveAxis(channelAxis, rank);
    const std::size_t perChannel = rank == 0 ? 1 : productOf(shape, axis + 1, rank);
    scene.down = "position";
    scene.across = "channel";
    if (perChannel == 1 || channelAxis < 0) {
        const auto width =
            static_cast<std::size_t>(rank == 0 ? 1 : shape[perChannel == 1 ? axis : rank - 1]);
        return {all / width, width};
    }
    const auto width = static_cast<std::size_t>(shape.back());
    if (perChannel == width) {
        std::swap(scene.down, scene.across);
        return {all / width, width};
    }
    MapLayout layout{perChannel / width, width, all / perChannel};
    layout.tilesAcross = std::clamp<std::size_t>(
        std::llround(std::sqrt(panelShape * static_cast<double>(layout.tiles * layout.height)
                               / static_cast<double>(width))),
        1, layout.tiles);
    scene.down.clear();
    scene.across =
        concat(countOf(layout.tiles, "feature map"), " of ", layout.height, " × ", width);
    return layout;
}

} // namespace

Session TensorProbe::sessionFor(const Workspace& workspace, const Job& job) const
{
    const std::shared_ptr<const Model>& model = workspace.evaluator().model();
    const auto lock = lockUnlessCancelled(m_loading, job);
    for (const auto& [known, session] : m_sessions) {
        if (known == model)
            return session;
    }
    std::set<std::string> inner;
    for (std::size_t layer = 0; layer < model->layers().size(); ++layer) {
        for (const QuantizerId& id : quantizersOf(*model, layer)) {
            if (const std::string name = tensorOf(*model, id); model->index().producer(name))
                inner.insert(name);
        }
    }
    if (m_sessions.size() == mostSessions)
        m_sessions.erase(m_sessions.begin());
    job.report("Loading the model into " + workspace.runtime().info().name);
    return m_sessions
        .emplace_back(model,
                      workspace.runtime().load(model->file(), Execution::Deployed, job,
                                               {inner.begin(), inner.end()}))
        .second;
}

TensorScene TensorProbe::lookAtActivation(const Workspace& workspace, const Plan& plan,
                                          const QuantizerId& id, std::size_t sample,
                                          const Job& job) const
{
    const Model& model = workspace.model();
    const Layer& layer = model.layers().at(id.layer);
    const std::string name = tensorOf(model, id);
    if (!workspace.canEvaluate())
        throw badInput("Activations are measured by running the model on data.");
    if (layer.isNested || name.empty())
        throw badInput("This value lies in a subgraph or has been rewritten, so it cannot be "
                       "observed.");
    const SampleSource& source = *workspace.evaluationSource();
    TensorScene scene{.sampleName = concat('#', source.placeInData(sample))};
    StatefulRun run(sessionFor(workspace, job), workspace.evaluator().state());
    std::function<void(const Feed&)> advance;
    if (workspace.evaluator().isStream())
        advance = [&](const Feed& feed) { static_cast<void>(run.next(feed.inputs, {}, job)); };
    const Feed feed = feedOf(source, sample, job, advance);
    const std::vector<NamedTensor>& given =
        std::ranges::count(run.state(), name, &NamedTensor::name) == 0 ? feed.inputs : run.state();
    const auto input = std::ranges::find(given, name, &NamedTensor::name);
    const Tensor values =
        input != given.end() ? input->tensor : run.next(feed.inputs, {name}, job).front();
    if (values.size() == 0 || !isQuantizable(values.dtype()))
        throw badInput("It holds no float values for this sample.");

    const std::int64_t axis =
        (id.kind == QuantizerKind::Input ? layer.allInputs() : layer.results)[id.index].channelAxis;
    std::optional<QuantizedTensor> quantized;
    if (const ActivationParams* params = paramsOf(model, plan, id)) {
        const Backend& backend = workspace.backend();
        quantized = roundedBy(*params, values, axis, backend);
        for (const ActivationParams& stage : params->laterStages)
            quantized = roundedBy(stage, backend.dequantize(*quantized), axis, backend);
    }
    const Tensor own = partOf(values, feed, sample);
    MapLayout layout = layOutActivation(own.shape(), axis, scene);
    layout.firstElement = own.size() == values.size() ? 0 : sample * own.size();
    Feed ofPart = feed;
    if (model.seq2seq() != nullptr)
        std::erase_if(ofPart.inputs,
                      [isEncoder = Seq2Seq::isInEncoder(layer.id)](const NamedTensor& each) {
                          return isEncoder == (each.name == answerTokensName);
                      });
    if (layout.tiles == 1)
        addTokens(ofPart, sample, workspace.evaluator().task(job).tokenText, own.shape(), layout,
                  scene);
    scene.picture = pictureOf(feed, sample, workspace.dataSettings().preprocessing.bgr);
    if (sample < feed.names.size())
        scene.sampleName = feed.names[sample];
    scene.map = std::make_shared<TensorMap>(values, std::move(quantized), layout, job);
    return scene;
}

TensorScene TensorProbe::look(const Workspace& workspace, const Plan& plan, const QuantizerId& id,
                              std::size_t sample, const Job& job) const
{
    const Model& model = workspace.model();
    TensorScene scene = whileUnchanged(model, [&] {
        return id.kind == QuantizerKind::Weights
            ? lookAtWeight(workspace, plan, id, job)
            : lookAtActivation(workspace, plan, id, sample, job);
    });
    scene.tensor = tensorOf(model, id);
    scene.scheme = schemeOf(model, plan, id);
    return scene;
}

} // namespace quantscope
