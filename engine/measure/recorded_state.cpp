#include "engine/measure/recorded_state.h"

#include "engine/data/folder_listing.h"
#include "engine/data/image_folder.h"
#include "engine/data/text/text_records.h"
#include "engine/metrics/agreement.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

/// A recording may start with silence, in which the state stands still and shows nothing.
constexpr std::size_t mostFeedsWatched = 256;

/// So many steps settle it either way. One that does not fit may be the start of a new recording.
constexpr int stepsToDecide = 3;

/// An output must miss the next input by less than this share of how far that input has moved, in
/// energy. That allows for a recording in float16, but not for an output that only resembles it.
constexpr double greatestMiss = 0.01;

double squaredDistance(const Tensor& from, const Tensor& to)
{
    return from.shape() == to.shape() ? Agreement(from, to, {}).sums()[1] : HUGE_VAL;
}

struct PossibleLink {
    StateLink link;
    DType type = DType::Undefined;
    int fits = 0;
    int misses = 0;

    [[nodiscard]] bool isOpen() const { return std::max(fits, misses) < stepsToDecide; }

    void watch(const Tensor& before, const Tensor& output, const Tensor& after)
    {
        // A cache grows, so that it has moved by all that it holds.
        const double moved = before.shape() == after.shape()
            ? squaredDistance(before, after)
            : Agreement(after, after, {}).sums()[0];
        if (moved > 0)
            ++(squaredDistance(output, after) <= greatestMiss * moved ? fits : misses);
    }
};

std::vector<PossibleLink> possibleLinks(const Graph& graph, const StateLinks& given)
{
    std::vector<PossibleLink> links;
    for (const ValueInfo& input : graph.inputs) {
        if (!isConvertible(input.dtype)
            || std::ranges::count(given, input.name, &StateLink::input) > 0)
            continue;
        for (const ValueInfo& output : graph.outputs) {
            if (couldBeLinked(input, output))
                links.push_back(
                    {.link = {.input = input.name, .output = output.name, .isRecorded = true},
                     .type = input.dtype});
        }
    }
    return links;
}

const Tensor& inputNamed(const Feed& feed, const std::string& name)
{
    return std::ranges::find(feed.inputs, name, &NamedTensor::name)->tensor;
}

/// Gives each link that is still open the step from one feed to the next.
void watchStep(const Feed& before, const Feed& after, const Session& session,
               std::vector<PossibleLink>& links, const Job& job)
{
    std::vector<PossibleLink*> moving;
    std::vector<std::string> names;
    for (PossibleLink& each : links) {
        if (!each.isOpen()
            || std::ranges::equal(inputNamed(before, each.link.input).bytes(),
                                  inputNamed(after, each.link.input).bytes()))
            continue;
        moving.push_back(&each);
        if (std::ranges::count(names, each.link.output) == 0)
            names.push_back(each.link.output);
    }
    if (moving.empty())
        return;
    const std::vector<Tensor> outputs = session->run(before.inputs, names, job);
    for (PossibleLink* each : moving)
        each->watch(inputNamed(before, each->link.input),
                    outputs[std::ranges::find(names, each->link.output) - names.begin()],
                    inputNamed(after, each->link.input));
}

void watchFeeds(const SampleSource& source, const Session& session,
                std::vector<PossibleLink>& links, const Job& job)
{
    std::erase_if(links, [&](const PossibleLink& each) {
        return session->outputType(each.link.output) != each.type;
    });
    const SampleSource::Reader next = source.read();
    Feed before = next();
    for (std::size_t i = 1; i < std::min(source.feedCount(), mostFeedsWatched)
         && std::ranges::any_of(links, &PossibleLink::isOpen);
         ++i) {
        Feed after = next();
        watchStep(before, after, session, links, job);
        before = std::move(after);
    }
}

} // namespace

StateLinks withRecordedState(StateLinks given, const Evaluator& evaluator, const Path& data,
                             const Job& job)
{
    const Graph& graph = evaluator.model()->graph();
    std::vector<PossibleLink> links = possibleLinks(graph, given);
    if (links.empty() || data == "random" || isTextFile(data)
        || (isFolder(data) && !picturesIn(data, 1, job).empty()))
        return given;
    try {
        const std::shared_ptr<const SampleSource> source =
            openSamples({.path = data,
                         .samples = isFolder(data) ? std::optional(mostFeedsWatched) : std::nullopt,
                         .takesFirst = true},
                        graph.inputs, job);
        if (source->feedCount() < 2)
            return given;
        watchFeeds(*source, evaluator.referenceSession(job), links, job);
    } catch (const Error&) {
        // The data may lack the state. Any real fault of it is reported when it is opened for use.
        job.throwIfCancelled();
        return given;
    }
    for (const PossibleLink& each : links) {
        if (each.fits > each.misses
            && std::ranges::count(given, each.link.input, &StateLink::input) == 0)
            given.push_back(each.link);
    }
    return given;
}

} // namespace quantscope
