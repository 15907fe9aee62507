#include "engine/data/text_samples.h"

#include "engine/data/labels.h"
#include "engine/data/sample_draw.h"
#include "engine/data/text/text_records.h"
#include "engine/data/text/unicode.h"

#include <algorithm>
#include <array>
#include <deque>

namespace quantscope {
namespace {

/// Returns how many tokens of so many texts fit a sample beside the special ones.
std::size_t roomFor(std::size_t texts, const Tokenizer& tokenizer, std::size_t context)
{
    const std::array<TokenIds, 2> empty;
    const std::size_t special = tokenizer.framed(std::span(empty).first(texts)).ids.size();
    if (context <= special)
        throw badInput("A context of ", countOf(context, "token"),
                       " leaves no room beside the tokenizer's own ", special, '.');
    return context - special;
}

void keepSamples(std::vector<TextSamples::Sample> samples, TextSamples& result)
{
    result.count = samples.size();
    result.at = [all = std::move(samples)](std::size_t index) { return all[index]; };
}

/// Takes a window from each of `wanted` stretches of a large text, so that the rest need not be
/// tokenized. Returns none if the text is too small for that.
std::vector<TextSamples::Sample> windowsOfStretches(std::string_view text,
                                                    const Tokenizer& tokenizer, std::size_t room,
                                                    std::size_t wanted, const Job& job)
{
    constexpr std::size_t leastBytes = 4'000'000; // This much is tokenized whole in about a second.
    constexpr std::size_t bytesPerToken = 16;     // Prose has about four.
    const std::size_t stretches = text.size() / bytesPerToken / room;
    if (text.size() < leastBytes || wanted > stretches)
        return {};
    const std::size_t bytes = text.size() / stretches;
    std::vector<TextSamples::Sample> samples;
    for (const std::size_t place : drawnPlaces(wanted, stretches)) {
        job.report("Tokenizing", samples.size(), wanted);
        std::size_t start = characterStart(text, place * bytes);
        // A window starts with a whole word, if the script has spaces.
        if (const std::size_t space = text.substr(start, bytes / 4).find(' ');
            space < bytes && place > 0)
            start += space;
        const std::string_view stretch = text.substr(start);
        const TokenIds ids =
            tokenizer.firstTokens(stretch.substr(0, characterStart(stretch, bytes)), room);
        if (ids.size() < room)
            return {};
        samples.push_back(
            {.name = concat("from byte ", start), .tokens = tokenizer.framed({&ids, 1})});
    }
    return samples;
}

/// A model that embeds sentences takes one text at a time.
void partPairs(std::vector<TextRecord>& records, std::vector<std::string>& remarks)
{
    if (std::ranges::none_of(records,
                             [](const TextRecord& record) { return record.texts.size() > 1; }))
        return;
    remarks.emplace_back("The model embeds one text at a time, so each text of a pair is a sample, "
                         "without any label of the pair.");
    std::vector<TextRecord> singles;
    for (TextRecord& record : records) {
        for (std::string& text : record.texts)
            singles.emplace_back(TextRecord{.line = record.line}).texts.push_back(std::move(text));
    }
    records = std::move(singles);
}

Labels labelsOfRecords(const DataSpec& spec, const std::vector<TextRecord>& records)
{
    Labels labels;
    if (!spec.labels.empty()) {
        labels = readLabels(spec, records.size());
        if (labels.numbers.size() > records.size())
            throw badInput(shown(spec.labels), " has more than one label for each text.");
    } else if (!records.empty() && !records.front().label.empty()) {
        std::vector<std::string> names(records.size());
        std::ranges::transform(records, names.begin(), &TextRecord::label);
        labels = numberClasses(names, spec.classNames);
        remarkOnOrder(labels);
    }
    return labels;
}

} // namespace

std::string runningTextOf(const Path& path, std::vector<std::string>& remarks)
{
    if (isPlainText(path))
        return readTextFile(path);
    std::string text;
    for (const TextRecord& record : readTextRecords(path, false, remarks)) {
        for (const std::string& part : record.texts) {
            if (const std::size_t needed = text.size() + part.size() + 2; needed > text.capacity())
                text.reserve(2 * needed); // Otherwise the line end would copy a long text again.
            text.append(part).append(1, '\n');
        }
        text += '\n';
    }
    return text;
}

TextSamples windowsOfText(const DataSpec& spec, const Tokenizer& tokenizer, std::size_t context,
                          const Job& job)
{
    if (!spec.labels.empty())
        throw badInput("Running text has no classes, so it takes no labels.");
    TextSamples result;
    const std::string text = runningTextOf(spec.path, result.remarks);
    const std::size_t room = roomFor(1, tokenizer, context);
    const std::size_t wanted = spec.samples.value_or(SIZE_MAX);
    keepSamples(windowsOfStretches(text, tokenizer, room, wanted, job), result);
    if (result.count > 0 || trimmed(text).empty())
        return result;

    const auto ids = std::make_shared<std::deque<TokenId>>(); // It grows without being copied.
    tokenizer.encode(text, [&](TokenId id) {
        constexpr std::size_t tokensPerReport = 16384; // They take a few milliseconds.
        if (ids->size() % tokensPerReport == 0)
            job.report("Tokenizing");
        ids->push_back(id);
    });
    // What is left after the last whole window is dropped, unless it is all that there is.
    const std::size_t length = std::min(room, ids->size());
    std::vector<std::size_t> places = drawnPlaces(wanted, length > 0 ? ids->size() / length : 0);
    result.count = places.size();
    result.at = [ids, length, tokenizer, drawn = std::move(places)](std::size_t index) {
        const std::size_t first = drawn[index] * length;
        const TokenIds window(ids->begin() + first, ids->begin() + first + length);
        return TextSamples::Sample{.name = concat("from token ", first),
                                   .tokens = tokenizer.framed({&window, 1})};
    };
    return result;
}

TextSamples recordsOfText(const DataSpec& spec, const Tokenizer& tokenizer,
                          const TextConfig& config, std::size_t context, const Job& job)
{
    TextSamples result;
    std::vector<TextRecord> records = readTextRecords(spec.path, true, result.remarks);
    if (config.embedsSentences)
        partPairs(records, result.remarks);
    const Labels labels = labelsOfRecords(spec, records);
    result.labelFacts = labels.facts();
    std::ranges::copy(labels.remarks, std::back_inserter(result.remarks));

    const std::vector<std::size_t> places =
        drawnPlaces(spec.samples.value_or(SIZE_MAX), records.size());
    std::vector<TextSamples::Sample> samples;
    std::size_t truncated = 0;
    for (const std::size_t place : places) {
        job.report("Tokenizing", samples.size(), places.size());
        auto& [line, texts, label] = records[place];
        texts.front().insert(0, config.prompt);
        Encoding tokens = tokenizer.sampleOf(texts, roomFor(texts.size(), tokenizer, context));
        if (tokens.ids.empty())
            throw badInput("Line ", line, " of ", shown(spec.path), " gives no token.");
        truncated += tokens.isTruncated ? 1 : 0;
        samples.push_back({.name = concat("line ", line), .tokens = std::move(tokens)});
        if (!labels.numbers.empty())
            result.labels.push_back(labels.numbers[place]);
    }
    if (truncated > 0)
        result.remarks.push_back(concat(countOf(truncated, "text"), " of ",
                                        shown(spec.path.filename()), " had to be cut to ",
                                        countOf(context, "token"), '.'));
    keepSamples(std::move(samples), result);
    return result;
}

} // namespace quantscope
