#include "engine/report/answer_text.h"
#include "engine/plan/target_profile.h"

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
    if (!comparison.answers || comparison.task.kind != TaskKind::Classification)
        return {};
    const Answers& answers = *comparison.answers;
    if (!comparison.top1 || !comparison.doubtOfLabels.empty())
        return {concat("The highest score is the float model's in ", shareOf(answers, answers.same),
                       " of the samples, with 95% confidence.")};
    const double p = answers.pValue();
    return {concat("With 95% confidence, top-1 is ", shareOf(answers, answers.floatRight),
                   " in float and ", shareOf(answers, answers.quantizedRight()), " quantized."),
            concat("Of ", countOf(answers.count, "answer"), ", quantization breaks ",
                   answers.broken, " and mends ", answers.mended, ". The difference is ",
                   answers.differSignificantly() ? "" : "not ", "significant (McNemar, p ",
                   p < 0.001 ? "< 0.001" : "= " + formatFixed(p, 3), ").")};
}

std::string describeOldestRuntime(const std::string& version, Target target)
{
    if (profileOf(target).isForGguf)
        return concat("The file is for ", titleOf(target), '.');
    return version.empty() ? "ONNX Runtime cannot run the file on a CPU."
                           : concat("The file needs ONNX Runtime ", version, " or later.");
}

std::string describeClasses(const SampleResult& sample)
{
    if (!sample.classes)
        return {};
    const auto [before, after] = *sample.classes;
    const auto named = [&sample](std::size_t place, std::int64_t number) {
        return sample.classNames.at(place).empty() ? concat(number)
                                                   : printable(sample.classNames.at(place));
    };
    return concat(sample.classNames[0].empty() ? "class " : "", named(0, before),
                  before == after ? "" : " -> " + named(1, after),
                  sample.label ? ", label " + named(2, *sample.label) : "");
}

std::string nameOrNumberOf(const SampleResult& sample)
{
    return sample.name.empty() ? concat(sample.index) : sample.name;
}

bool hasChangedText(const SampleResult& sample)
{
    return sample.texts && sample.changedShare > 0;
}

std::string describeChangedTexts(const Comparison& comparison)
{
    constexpr int mostShown = 3; // More would push the verdict off a terminal's screen.
    std::string text;
    for (int shown = 0; const SampleResult& sample : comparison.worstSamples) {
        if (!sample.texts || !hasChangedText(sample) || ++shown > mostShown)
            continue;
        const TextPair& texts = *sample.texts;
        text += concat("Sample ", printable(nameOrNumberOf(sample)),
                       ", with the words that differ in brackets:\n");
        if (!texts.transcript.empty())
            text += concat("  transcript  ", printable(texts.transcript), '\n');
        text += concat("  float       ", printable(texts.textOf(0, "[", "]")), '\n',
                       "  quantized   ", printable(texts.textOf(1, "[", "]")), '\n');
        if (!texts.parting.empty())
            text += concat("  ", printable(texts.parting), '\n');
    }
    return text;
}

std::string describeOutput(const Agreement& agreement)
{
    if (agreement.isConstant())
        return "constant";
    const bool isPartly =
        agreement.shapesDiffered() && agreement.sqnr().status != Sqnr::Status::Unmatched;
    return toString(agreement.sqnr())
        + (isPartly
               ? concat(" (shapes differ in ", countOf(agreement.unmatchedSamples(), "sample"), ')')
               : "");
}

std::string describeOutput(const DiscreteAgreement& output)
{
    if (output.isConstant)
        return "constant";
    return concat(
        formatFixed(output.percent(), 2), "% agree",
        output.unmatchedSamples > 0
            ? concat(" (shapes differ in ", countOf(output.unmatchedSamples, "sample"), ')')
            : "");
}

std::string describeTask(const TaskResult& task)
{
    return concat(task.kind == TaskKind::None ? "Task: none that is known"
                                              : concat("Task: ", nameOf(task.kind)),
                  '.', task.note.empty() ? "" : " ", task.note);
}

std::string describeVerdict(const Verdict& verdict)
{
    return concat("Verdict: ", nameOf(verdict.grade), ". ", verdict.reason);
}

} // namespace quantscope
