#include "engine/sensitivity/noise_trials.h"

#include "engine/base/parallel.h"
#include "engine/data/sample_draw.h"
#include "engine/metrics/agreement.h"
#include "engine/metrics/token_odds.h"
#include "engine/runtime/llama_runtime.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <random>

namespace quantscope {
namespace {

/// As a share of a weight's root mean square. It is between the errors of 4 and 5 bits.
constexpr double trialError = 0.06;
/// Each costs a run for every trial, and two give a trial's KL divergence to about a fifth.
constexpr std::size_t windowsOfTrials = 2;
constexpr std::size_t mostWindowsObserved = 16;

/// The outputs' noise, and the KL divergence.
using TrialLoss = std::array<double, 2>;

struct TriedTensor {
    const Layer* layer = nullptr;
    std::string block;           ///< Such as "blk.3"; empty outside the blocks.
    std::string role;            ///< The rest of its name.
    double variance = 0;         ///< Of the error that a trial gives each weight.
    std::vector<double> squares; ///< Of its inputs, by matrix and column.
    double products = 0;
};

using TriedTensors = std::map<std::string, TriedTensor, std::less<>>;

TriedTensor describeForTrials(const Layer& layer)
{
    const Tensor& values = layer.weights.front().values;
    // A prime stride meets every column.
    const std::size_t stride = values.size() > 1'000'000 ? 101 : 1;
    double sum = 0;
    for (std::size_t i = 0; i < values.size(); i += stride)
        sum += floatAt(values, i) * floatAt(values, i);
    const std::size_t cut =
        layer.id.starts_with("blk.") ? std::min(layer.id.find('.', 4), layer.id.size()) : 0;
    return {&layer, layer.id.substr(0, cut), layer.id.substr(cut),
            trialError * trialError * sum * static_cast<double>(stride)
                / static_cast<double>(values.size()),
            std::vector<double>(values.size() / values.shape()[values.rank() - 2])};
}

void addSquares(TriedTensors& tensors, const LlamaSession::Product& product)
{
    const auto found = tensors.find(product.weight);
    if (found == tensors.end())
        return;
    TriedTensor& tensor = found->second;
    const std::size_t first = product.matrix * product.input.size();
    for (std::size_t k = 0; k < product.input.size(); ++k)
        tensor.squares[(first + k) % tensor.squares.size()] += product.input[k] * product.input[k];
    tensor.products += static_cast<double>(product.input.size() * product.result.size());
    // A lookup takes each column alike.
    if (product.input.empty())
        std::ranges::for_each(tensor.squares, [](double& square) { square += DBL_EPSILON; });
}

/// `group` is a block or a role.
TrialLoss lossWithNoise(const LlamaSession& session, const TriedTensors& tensors,
                        const std::string& group, const Feed& feed, const Tensor& expected,
                        const Job& job)
{
    std::minstd_rand random(toVector<std::int64_t>(feed.inputs.back().tensor).back());
    std::uniform_real_distribution<float> unitNoise(-std::numbers::sqrt3_v<float>,
                                                    std::numbers::sqrt3_v<float>);
    const auto disturb = [&](const LlamaSession::Product& product) {
        const auto found = tensors.find(product.weight);
        if (found == tensors.end() || (found->second.block != group && found->second.role != group))
            return;
        const std::span<const float> x = product.input;
        const double energy =
            x.empty() ? 1 : std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
        for (const auto size = static_cast<float>(std::sqrt(found->second.variance * energy));
             float& value : product.result)
            value += size * unitNoise(random);
    };
    const Tensor actual = session.observe(feed.inputs, disturb, job);
    const std::size_t words = expected.shape().back();
    double divergence = 0;
    for (std::size_t first = 0; first < expected.size(); first += words)
        divergence += TokenOdds(expected.values<float>().subspan(first, words))
                          .divergenceOf(TokenOdds(actual.values<float>().subspan(first, words)));
    const Agreement::Sums sums = Agreement(expected, actual, feed).sums();
    return {sums[1] / sums[0],
            std::max(divergence, 0.0) / static_cast<double>(expected.shape()[1])};
}

/// A role's loss is shared among its tensors as the losses of their blocks are.
void addGains(const TriedTensors& tensors, const std::map<std::string, TrialLoss>& losses,
              Sensitivity& result)
{
    for (std::size_t kind = 0; kind < TrialLoss().size(); ++kind) {
        const auto ofBlock = [&](const TriedTensor& tensor) {
            return tensor.block.empty() ? 1 : losses.at(tensor.block).at(kind) + DBL_MIN;
        };
        std::map<std::string, double> ofRoles;
        for (const auto& [name, tensor] : tensors)
            ofRoles[tensor.role] += ofBlock(tensor);
        for (const auto& [name, tensor] : tensors) {
            const double loss =
                losses.at(tensor.role).at(kind) * ofBlock(tensor) / ofRoles.at(tensor.role);
            const auto weights = static_cast<double>(tensor.layer->weights.front().values.size());
            WeightGain gain{{loss / std::max(weights * tensor.variance, DBL_MIN)}, tensor.squares};
            const double mean = std::reduce(tensor.squares.begin(), tensor.squares.end())
                / static_cast<double>(tensor.squares.size());
            std::ranges::for_each(gain.byPosition, [mean](double& each) { each /= mean; });
            (kind == 0 ? result.measures.front() : result.measures.back())
                .weights[{tensor.layer->result, 0}] = std::move(gain);
        }
    }
}

} // namespace

Sensitivity measureByNoise(const Evaluator& evaluator, const Job& job)
{
    const Session loaded = evaluator.referenceSession(job);
    const auto& session = dynamic_cast<const LlamaSession&>(*loaded);
    TriedTensors tensors;
    for (const Layer& layer : evaluator.model()->layers())
        tensors.emplace(layer.id, describeForTrials(layer));
    const SampleSource& source = *evaluator.samples();
    const std::vector<std::size_t> places = drawnPlaces(mostWindowsObserved, source.feedCount());
    std::vector<std::pair<Feed, Tensor>> tried;
    double tokens = 0;
    const SampleSource::Reader next = source.readAt(places);
    for (std::size_t i = 0; i < places.size(); ++i) {
        job.report("Observing the activations", i, places.size());
        const Feed feed = next();
        const Tensor logits =
            session.observe(feed.inputs, std::bind_front(addSquares, std::ref(tensors)), job);
        tokens += 2.0 * static_cast<double>(logits.shape()[1]);
        if (i % divideRoundingUp(places.size(), windowsOfTrials) == 0)
            tried.emplace_back(feed, logits);
    }
    std::erase_if(tensors,
                  [](const auto& each) { return std::ranges::max(each.second.squares) == 0; });
    Sensitivity result{.samples = places.size(), .task = TaskKind::Language};
    std::map<std::string, TrialLoss> losses;
    for (const auto& [name, tensor] : tensors) {
        result.work[tensor.layer->result].multiplyAdds = tensor.products / tokens;
        losses.insert({{tensor.block, {}}, {tensor.role, {}}});
    }
    losses.erase("");
    for (std::size_t done = 0; auto& entry : losses) {
        job.report("Trying each kind of tensor and each block", done++, losses.size());
        std::vector<TrialLoss> each(tried.size());
        parallelFor(tried.size(), [&](std::size_t i) {
            each[i] =
                lossWithNoise(session, tensors, entry.first, tried[i].first, tried[i].second, job);
        });
        for (const auto count = static_cast<double>(each.size()); const TrialLoss& loss : each)
            entry.second = {entry.second[0] + (loss[0] / count),
                            entry.second[1] + (loss[1] / count)};
    }
    addGains(tensors, losses, result);
    return result;
}

} // namespace quantscope
