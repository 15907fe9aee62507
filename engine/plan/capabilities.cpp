#include "engine/plan/capabilities.h"

#include "engine/base/error.h"
#include "engine/plan/target_profile.h"

#include <algorithm>

namespace quantscope {
namespace {

using Rows = std::vector<const Capability*>;

/// The first thing about a scheme that an offer does not allow, from the worst miss to none.
enum class Miss { Format, Timing, Granularity, BlockSize, Symmetry, Codes, None };

template <typename T>
bool has(const std::vector<T>& values, const T& value)
{
    return std::ranges::find(values, value) != values.end();
}

Miss missOf(const Offer& offer, const Scheme& stage, Role role)
{
    if (!has(offer.formats, stage.format))
        return Miss::Format;
    if (offer.dynamic != stage.dynamic)
        return Miss::Timing;
    if (!has(offer.granularities, stage.granularity))
        return Miss::Granularity;
    if (stage.granularity == Granularity::Block && !offer.blockSizes.empty()
        && !has(offer.blockSizes, stage.blockSize))
        return Miss::BlockSize;
    if (offer.symmetric.value_or(stage.symmetric) != stage.symmetric)
        return Miss::Symmetry;
    return offer.allCodes && codeRangeOf(stage, role) != fullCodeRange(stage.format) ? Miss::Codes
                                                                                     : Miss::None;
}

Miss leastMiss(const Rows& rows, const Scheme& stage, Role role)
{
    Miss least = Miss::Format;
    for (const Capability* row : rows) {
        if (stage.isNone() && (role == Role::Weight || row->floatActivations))
            return Miss::None;
        for (const Offer& offer : role == Role::Weight ? row->weights : row->activations)
            least = std::max(least, missOf(offer, stage, role));
    }
    return least;
}

Rows rowsFor(Target target, Form form)
{
    Rows rows;
    for (const Capability& row : profileOf(target).capabilities) {
        if (row.form == form)
            rows.push_back(&row);
    }
    return rows;
}

Rows rowsTaking(Rows rows, const Scheme& weights)
{
    std::erase_if(rows, [&](const Capability* row) {
        return leastMiss({row}, weights, Role::Weight) != Miss::None;
    });
    return rows;
}

double distance(const Scheme& from, const Scheme& to)
{
    if (to.isNone())
        return 100;
    const FormatInfo& a = infoOf(from.isNone() ? Format::UInt8 : from.format);
    const FormatInfo& b = infoOf(to.format);
    const auto apart = [](auto x, auto y) {
        return std::abs(std::log2(static_cast<double>(x) / static_cast<double>(y)));
    };
    const auto unless = [](bool same, double cost) { return same ? 0 : cost; };
    // Where it cannot be the same, per channel loses less than per tensor.
    const double grouping = from.granularity == to.granularity
        ? apart(from.blockSize + 1, to.blockSize + 1) / 4
        : 4 + unless(to.granularity != Granularity::Tensor, 0.5);
    return (10 * apart(a.bits, b.bits)) + unless(a.isFloat() == b.isFloat(), 7)
        + unless(a.format == b.format, 2) + unless(a.isSigned == b.isSigned, 1)
        + unless((from.symmetric && !from.isNone()) == to.symmetric, 0.4)
        + unless(from.dynamic == to.dynamic, 1.5) + grouping;
}

Scheme nearestTo(const Rows& rows, const Scheme& stage, Role role)
{
    std::vector<Scheme> candidates;
    for (const Capability* row : rows) {
        for (const Scheme& example : examplesOf(*row, role)) {
            // Where a form has no fixed scales, float is nearer to them than dynamic ones are.
            if (example.dynamic && !stage.dynamic && row->floatActivations
                && row->activations.front().dynamic)
                continue;
            Scheme resized = example;
            resized.blockSize = stage.blockSize;
            const bool keepsSize = example.blockSize > 0 && stage.blockSize > 0
                && infoOf(example.format).blockSize == 0
                && leastMiss({row}, resized, role) == Miss::None;
            candidates.push_back(keepsSize ? resized : example);
        }
    }
    Scheme nearest =
        std::ranges::min(candidates, {}, [&](const Scheme& each) { return distance(stage, each); });
    if (!nearest.isNone() && !nearest.isGgml() && !nearest.dynamic
        && stage.method < RangeMethod::Fixed) {
        nearest.method = stage.method;
        nearest.percentile = stage.percentile;
    }
    return nearest;
}

std::string clauseFor(Miss miss, const Scheme& stage, Role role)
{
    const std::string_view format = infoOf(stage.format).name;
    const char* noun = role == Role::Weight ? "weights" : "activations";
    const std::array<const char*, 3> granularities{"per tensor", "per channel", "in blocks"};
    if (stage.isNone())
        return "its operators read quantized activations, either calibrated on data or "
               "'uint8:dynamic'";
    if (stage.granularity == Granularity::Block && role == Role::Activation && !stage.dynamic)
        return "the scales of blocks of activations can only be found while the model runs";
    const std::array<std::string, 6> clauses{
        concat("it has no ", format, ' ', noun),
        concat("it has no ", stage.dynamic ? "dynamic " : "static ", format, ' ', noun),
        concat("it has no ", format, ' ', noun, ' ',
               granularities.at(static_cast<std::size_t>(stage.granularity))),
        stage.isPerToken() ? "it has no scale per token"
                           : concat("it has no blocks of ", stage.blockSize),
        concat("these ", noun, " must be ", stage.symmetric ? "asymmetric" : "symmetric"),
        concat("these ", noun, " must use all their codes")};
    return clauses.at(static_cast<std::size_t>(miss));
}

class Judge {
public:
    explicit Judge(const Destination& destination)
        : m_destination(destination)
        , m_rows(rowsFor(destination.target, destination.form))
    {
        if (const std::optional<std::string> reason =
                whyNoForm(destination.target, destination.form))
            throw badInput(*reason);
    }

    [[nodiscard]] std::optional<Refusal> alone(const Scheme& scheme, Role role) const
    {
        const std::vector<Scheme> stages = scheme.stages();
        const Scheme& first = stages.front();
        if (const Miss miss = leastMiss(m_rows, first, role); miss != Miss::None)
            return refuse(scheme, role, clauseFor(miss, first, role),
                          nearestTo(m_rows, first, role));
        for (const Scheme& later : scheme.laterStages) {
            if (!traitsOf(m_destination.form).marksOperands)
                return refuse(scheme, role, "it rounds only once", first);
            if (later.format == Format::Int32)
                return refuse(scheme, role, "QuantizeLinear does not make int32", first);
            if (const Miss miss = leastMiss(m_rows, later, role); miss != Miss::None)
                return refuse(scheme, role, clauseFor(miss, later, role), first);
        }
        if (role == Role::Weight && traitsOf(m_destination.form).packsBlocks && first.axis)
            return refuse(
                scheme, role,
                "its blocks run along the axis that the layer sums over, so no other can be named",
                nearestTo(m_rows, first, role));
        return std::nullopt;
    }

    [[nodiscard]] std::optional<Refusal> together(const Scheme& weights,
                                                  const Scheme& activations) const
    {
        const Rows rows = rowsTaking(m_rows, weights);
        if (leastMiss(rows, activations, Role::Activation) == Miss::None)
            return std::nullopt;
        return refuse(activations, Role::Activation,
                      concat("they do not go with ", infoOf(weights.format).name, " weights"),
                      nearestTo(rows, activations, Role::Activation));
    }

    [[nodiscard]] const Rows& rows() const { return m_rows; }

    [[nodiscard]] Refusal refuse(const Scheme& scheme, Role role, const std::string& clause,
                                 const Scheme& nearest) const
    {
        const auto advise = profileOf(m_destination.target).adviceOnRefusal;
        const std::string advice = advise != nullptr ? advise(m_destination.form, scheme) : "";
        return {role, nearest,
                concat(titleOf(m_destination.target),
                       traitsOf(m_destination.form).marksOperands
                           ? ""
                           : concat(", in the form ", nameOf(m_destination.form), ','),
                       " cannot run ", role == Role::Weight ? "weights" : "activations", " as ",
                       inQuotes(toString(scheme, role)), ": ", clause,
                       ". The nearest scheme that works is ", inQuotes(toString(nearest, role)),
                       '.', advice.empty() ? "" : " ", advice)};
    }

private:
    const Destination& m_destination;
    Rows m_rows;
};

} // namespace

std::span<const Capability> capabilities()
{
    static const std::vector<Capability> table = [] {
        std::vector<Capability> rows;
        for (const TargetProfile& profile : targetProfiles())
            rows.insert(rows.end(), profile.capabilities.begin(), profile.capabilities.end());
        return rows;
    }();
    return table;
}

std::optional<std::string> whyNoForm(Target target, Form form)
{
    if (!rowsFor(target, form).empty())
        return std::nullopt;
    return concat(titleOf(target), " has no ", titleOf(form), ", so it cannot take the form ",
                  inQuotes(nameOf(form)), ". The form 'qdq' works for every target.");
}

bool takesForm(const Destination& destination, const std::string& op)
{
    return std::ranges::any_of(rowsFor(destination.target, destination.form),
                               [&](const Capability* row) { return has(row->operators, op); });
}

std::optional<Refusal> whyUnsupported(const Destination& destination, const Scheme& weights,
                                      const std::optional<Scheme>& activations)
{
    const Judge judge(destination);
    if (std::optional<Refusal> refusal = judge.alone(weights, Role::Weight))
        return refusal;
    if (!activations || (activations->isNone() && weights.isNone()))
        return std::nullopt;
    if (std::optional<Refusal> refusal = judge.alone(*activations, Role::Activation)) {
        // What is offered in their place must go with these weights too.
        if (const std::optional<Refusal> second = judge.together(weights, refusal->nearest))
            return judge.together(weights, *activations).value_or(*second);
        return refusal;
    }
    return judge.together(weights, *activations);
}

Scheme usualActivations(const Destination& destination, const Scheme& weights)
{
    // The first scheme of the first row that takes the weights.
    const Rows rows = rowsFor(destination.target, destination.form);
    const Rows taking = rowsTaking(rows, weights);
    if (rows.empty())
        return {};
    const std::vector<Offer>& offers = (taking.empty() ? rows : taking).front()->activations;
    if (offers.empty() || offers.front().dynamic)
        return {};
    const Format format =
        profileOf(destination.target).usualActivations.value_or(offers.front().formats.front());
    return {.format = format, .symmetric = infoOf(format).isSigned};
}

} // namespace quantscope
