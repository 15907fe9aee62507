#include "engine/sensitivity/feed_choice.h"

#include "engine/data/derived_source.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

/// Eight draws of a feed rank the quantizers of trained models with a correlation above 0.9. Each
/// costs about five float runs, so more are taken only while they are a small part of the data.
constexpr std::size_t fewestFeeds = 8;
constexpr std::size_t shareOfFeeds = 6;
constexpr std::size_t mostFeeds = 32;

/// But a small model gets as many feeds as take about a second. The unit is a multiply-add.
constexpr double freeWork = 4e9;
constexpr double workOfNode = 3e5;
constexpr double workOfElement = 60;
constexpr std::size_t mostFreeFeeds = 64;

/// Of a stream. Each shows how errors build up in the state, and is one random draw.
constexpr std::size_t episodesOfStream = 4;

/// So many feeds are looked through for undecided ones.
constexpr std::size_t mostFeedsScreened = 256;
/// Among more logits, the noise does not hang on the few that decide the answer.
constexpr std::int64_t mostClassesScreened = 16;

/// The part of the choice that is even, so that the decided feeds still tell the signal.
constexpr double evenShare = 0.25;

double workOfRun(const ForwardRun& run)
{
    double work = workOfNode * static_cast<double>(run.tape.steps().size() + 1);
    for (const auto& [layer, own] : run.work)
        work += own.multiplyAdds + (workOfElement * (own.inputElements + own.resultElements));
    return work;
}

std::vector<std::size_t> evenPlaces(std::size_t count, std::size_t all)
{
    std::vector<std::size_t> places(std::min(count, all));
    for (std::size_t i = 0; i < places.size(); ++i)
        places[i] = i * all / places.size();
    return places;
}

/// A probability p passes on p (1 - p) of an error in its logit. A trained classifier's logits are
/// steepest where it is undecided too, though less so.
double doubtIn(const Tensor& output, bool isLogits)
{
    std::vector<double> chances = toVector<double>(output);
    const std::size_t width = isLogits && output.rank() > 0 ? output.shape().back() : 0;
    for (std::size_t first = 0; width > 0 && first < chances.size(); first += width) {
        const std::span<double> row = std::span(chances).subspan(first, width);
        const double top = std::ranges::max(row);
        std::ranges::transform(row, row.begin(),
                               [top](double logit) { return std::exp(logit - top); });
        const double total = std::accumulate(row.begin(), row.end(), 0.0);
        std::ranges::for_each(row, [total](double& each) { each /= total; });
    }
    double doubt = DBL_MIN;
    for (const double chance : chances)
        doubt += chance > 0 && chance < 1 ? std::pow(chance * (1 - chance), isLogits ? 1 : 2) : 0;
    return doubt;
}

/// A few undecided feeds make nearly all the noise, so this gives each a chance that follows its
/// doubt.
std::vector<double> chancesByDoubt(const Evaluator& evaluator,
                                   const std::vector<std::size_t>& places,
                                   const std::string& output, bool isLogits, const Job& job)
{
    const Session session = evaluator.referenceSession(job);
    std::vector<double> doubts(places.size());
    forEachFeed(*selectFeeds(evaluator.samples(), places), "Looking for undecided samples", job,
                [&](std::size_t index, const Feed& feed) {
                    doubts[index] =
                        doubtIn(session->run(feed.inputs, {output}, job).front(), isLogits);
                    return nullptr;
                });
    const double total = std::accumulate(doubts.begin(), doubts.end(), 0.0);
    for (double& doubt : doubts)
        doubt =
            (evenShare / static_cast<double>(places.size())) + ((1 - evenShare) * doubt / total);
    return doubts;
}

/// Draws `count` times among the feeds, at even steps through their chances. A feed may come up
/// several times, and its weight makes up for its chance.
std::vector<Episode> drawEpisodes(const SampleSource& source,
                                  const std::vector<std::size_t>& places,
                                  const std::vector<double>& chances, std::size_t count)
{
    std::vector<Episode> episodes;
    std::vector<std::size_t> drawn;
    double due = 0.5;
    for (std::size_t i = 0; i < places.size(); ++i) {
        const double expected = chances[i] * static_cast<double>(count);
        due += expected;
        const auto times = static_cast<std::size_t>(due);
        due -= static_cast<double>(times);
        for (std::size_t repeat = 0; repeat < times; ++repeat)
            episodes.push_back({{},
                                1 / (expected < 1 ? expected : static_cast<double>(times)),
                                {places[i], repeat}});
        if (times > 0)
            drawn.push_back(places[i]);
    }
    const SampleSource::Reader next = source.readAt(drawn);
    for (std::size_t i = 0; i < episodes.size(); ++i)
        episodes[i].feeds =
            episodes[i].draw.repeat == 0 ? std::vector{next()} : episodes[i - 1].feeds;
    return episodes;
}

std::vector<Episode> episodesOf(const Evaluator& evaluator, std::size_t wanted, const Job& job)
{
    const SampleSource& source = *evaluator.samples();
    const std::size_t length = std::min(wanted, source.feedCount());
    const auto startOf = [&](std::size_t episode) {
        return episode * (source.feedCount() - length) / (episodesOfStream - 1);
    };
    StatefulRun stream(evaluator.referenceSession(job), evaluator.state());
    std::vector<Episode> episodes(episodesOfStream);
    for (std::size_t k = 0; k < episodes.size(); ++k)
        episodes[k].draw.number = k * length;
    const SampleSource::Reader next = source.read();
    for (std::size_t i = 0; i < source.feedCount(); ++i) {
        Feed feed = next();
        for (std::size_t link = 0; const NamedTensor& own : stream.state()) {
            if (evaluator.state()[link++].isRecorded)
                continue;
            std::erase_if(feed.inputs,
                          [&](const NamedTensor& input) { return input.name == own.name; });
            feed.inputs.push_back(own);
        }
        static_cast<void>(stream.next(feed.inputs, {}, job));
        for (std::size_t k = 0; k < episodes.size(); ++k) {
            if (i >= startOf(k) && i < startOf(k) + length)
                episodes[k].feeds.push_back(feed);
        }
    }
    return episodes;
}

} // namespace

FeedChoice chooseFeeds(const TapedModel& subject, const Evaluator& evaluator, const TaskSpec& task,
                       const Job& job)
{
    const SampleSource& source = *evaluator.samples();
    double work = 0;
    bool isProbabilities = false;
    bool isLogits = false;
    {
        ForwardRun first(subject);
        first.advance(source.read()().inputs);
        work = workOfRun(first);
        const Tensor& output =
            first.tape[task.outputs.size() == 1 ? first.find(task.outputs.front().name) : 0];
        isProbabilities = holdsProbabilities(output);
        isLogits = !isProbabilities && task.kind == TaskKind::Classification
            && isFloating(output.dtype()) && output.rank() > 0
            && output.shape().back() <= mostClassesScreened;
    }
    const bool isScreened = isProbabilities || isLogits;
    // A larger run fills its tape, and two at once are then enough for the memory.
    FeedChoice choice{.atOnce = work > freeWork ? 2 : maxFeedsInFlight};
    const std::size_t free = std::min(static_cast<std::size_t>(freeWork / work), mostFreeFeeds);
    if (evaluator.isStream()) {
        choice.episodes =
            episodesOf(evaluator, std::max(free, fewestFeeds / episodesOfStream), job);
        return choice;
    }
    const std::size_t count =
        std::max({fewestFeeds, free, std::min(source.feedCount() / shareOfFeeds, mostFeeds)});
    const std::vector<std::size_t> places =
        evenPlaces(isScreened ? mostFeedsScreened : count, source.feedCount());
    const std::vector<double> chances = isScreened
        ? chancesByDoubt(evaluator, places, task.outputs.front().name, isLogits, job)
        : std::vector(places.size(), 1 / static_cast<double>(places.size()));
    choice.episodes = drawEpisodes(source, places, chances, count);
    return choice;
}

} // namespace quantscope
