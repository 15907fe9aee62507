#include "engine/report/answer_text.h"

namespace quantscope {
namespace {

std::string shareOf(const Answers& answers, std::size_t hits)
{
    const Interval interval = confidenceInterval(hits, answers.count);
    return concat(formatFixed(answers.percent(hits), 2), "% (", formatFixed(interval.lower, 2),
                  " to ", formatFixed(interval.upper, 2), ')');
}

} // namespace

std::vector<std::string> describeAnswers(const Comparison& comparison)
{
    if (!comparison.answers)
        return {};
    const Answers& answers = *comparison.answers;
    if (!comparison.top1)
        return {concat("The highest score of ", inQuotes(comparison.outputs.front().name),
                       " is the float model's in ", shareOf(answers, answers.same),
                       " of the samples, with 95% confidence.")};
    const double p = answers.pValue();
    return {concat("With 95% confidence, top-1 is ", shareOf(answers, answers.floatRight),
                   " in float and ", shareOf(answers, answers.quantizedRight()), " quantized."),
            concat("Of ", countOf(answers.count, "answer"), ", quantization breaks ",
                   answers.broken, " and mends ", answers.mended, ". The difference is ",
                   answers.differSignificantly() ? "" : "not ", "significant (McNemar, p ",
                   p < 0.001 ? "< 0.001" : "= " + formatFixed(p, 3), ").")};
}

std::string describeClasses(const SampleResult& sample)
{
    if (!sample.classes)
        return {};
    const auto [before, after] = *sample.classes;
    return concat("class ", before, before == after ? "" : concat(" -> ", after),
                  sample.label ? concat(", label ", *sample.label) : "");
}

} // namespace quantscope
