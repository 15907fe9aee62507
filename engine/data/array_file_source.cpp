#include "engine/base/parallel.h"
#include "engine/base/while_unchanged.h"
#include "engine/data/array_sources.h"
#include "engine/data/folder_listing.h"
#include "engine/data/input_matching.h"
#include "engine/data/labels.h"
#include "engine/data/sample_draw.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

/// How one array is cut into feeds.
struct Slicing {
    enum class Kind {
        Rows,   ///< The first axis is the batch: `step` rows make a feed.
        Slices, ///< One axis more than the input: each slice is a feed.
        Whole,  ///< Every feed gets all of it.
    };

    Kind kind = Kind::Whole;
    std::size_t length = 1;
    std::size_t step = 1;

    [[nodiscard]] std::size_t feeds() const { return divideRoundingUp(length, step); }
};

Slicing slicingOf(const ArrayReader& array, const ValueInfo& input)
{
    const Shape& shape = array.shape();
    if (shape.empty() && fitsInput(shape, input))
        return {};
    if (!shape.empty()) {
        const auto length = static_cast<std::size_t>(shape[0]);
        if (length == 0)
            throw badInput(array.subject(), " holds no samples.");
        if (fitsInput(shape, input, 1))
            return {Slicing::Kind::Rows, length,
                    static_cast<std::size_t>(
                        std::max<std::int64_t>(input.shape ? input.shape->front() : 1, 1))};
        if (fitsInput({shape.begin() + 1, shape.end()}, input))
            return {Slicing::Kind::Slices, length, 1};
    }
    refuseShape(array, input,
                "Put the samples along the first axis, or along one more axis in front.");
}

/// An input of any batch size follows one of fixed size whose array is equally long.
void shareBatchSize(std::vector<Slicing>& slicings, const std::vector<ValueInfo>& inputs)
{
    for (std::size_t i = 0; i < slicings.size(); ++i) {
        const std::optional<Shape>& shape = inputs[i].shape;
        if (slicings[i].kind != Slicing::Kind::Rows
            || (shape && shape->front() != ValueInfo::anyLength))
            continue;
        for (const Slicing& other : slicings) {
            if (other.length == slicings[i].length)
                slicings[i].step = std::max(slicings[i].step, other.step);
        }
    }
}

Tensor repeatedToFill(const Tensor& rows, std::size_t count)
{
    Shape shape = rows.shape();
    if (std::exchange(shape[0], static_cast<std::int64_t>(count))
        == static_cast<std::int64_t>(count))
        return rows;
    if (rows.dtype() == DType::String) {
        std::vector<std::string> texts(elementCount(shape));
        for (std::size_t i = 0; i < texts.size(); ++i)
            texts[i] = rows.texts()[i % rows.size()];
        return Tensor::ofTexts(std::move(shape), std::move(texts));
    }
    Tensor result = Tensor::allocate(rows.dtype(), std::move(shape));
    const std::span<std::byte> to = result.writable<std::byte>();
    for (std::size_t offset = 0; offset < to.size(); offset += rows.byteSize())
        std::memcpy(&to[offset], rows.bytes().data(),
                    std::min(rows.byteSize(), to.size() - offset));
    return result;
}

class ArrayFileSource final : public SampleSource {
public:
    ArrayFileSource(const DataSpec& spec, std::vector<ValueInfo> inputs)
        : m_spec(spec)
        , m_inputs(std::move(inputs))
        , m_file{FileStamp::of(spec.path)}
    {
        const ArrayFile file(spec.path);
        chooseSlicings(openInputArrays(file, spec.path, m_inputs));
        m_samples = std::min(m_lead.length, spec.samples.value_or(m_lead.length));
        m_labels = spec.labels.empty()
            ? labelsBesideInputs(file, m_inputs, m_lead.length, spec.classNames)
            : readLabels(spec, m_lead.length);
        if (m_samples < m_lead.length && !spec.takesFirst)
            draw();
    }

    [[nodiscard]] std::size_t sampleCount() const override { return m_samples; }
    [[nodiscard]] std::size_t feedCount() const override
    {
        return divideRoundingUp(m_samples, m_lead.step);
    }
    [[nodiscard]] bool hasLabels() const override { return !m_labels.numbers.empty(); }
    [[nodiscard]] LabelFacts labelFacts() const override { return m_labels.facts(); }
    [[nodiscard]] std::vector<std::string> remarks() const override { return m_labels.remarks; }
    [[nodiscard]] std::vector<Path> paths() const override { return {m_spec.path, m_spec.labels}; }

    [[nodiscard]] std::size_t placeInData(std::size_t sample) const override
    {
        return m_drawn.empty() ? sample : m_drawn.at(sample);
    }

    [[nodiscard]] Reader read() const override
    {
        return [feedAt = open(), index = std::size_t{0}]() mutable { return feedAt(index++); };
    }

    [[nodiscard]] Reader readAt(std::vector<std::size_t> places) const override
    {
        return inTurn(std::move(places), open());
    }

private:
    /// Returns a function that reads the feeds at rising places.
    [[nodiscard]] std::function<Feed(std::size_t)> open() const
    {
        m_file.requireUnchanged();
        return [this, arrays = openInputArrays(ArrayFile(m_spec.path), m_spec.path, m_inputs),
                wholes = std::map<std::size_t, Tensor>()](std::size_t index) mutable {
            Feed feed = blankFeed(index);
            whileUnchanged(m_file, [&] {
                for (std::size_t i = 0; i < arrays.size(); ++i) {
                    const bool isWhole = m_slicings[i].kind == Slicing::Kind::Whole;
                    if (isWhole && !wholes.contains(i))
                        wholes[i] = arrays[i].readAll();
                    const Tensor values =
                        isWhole ? wholes[i] : readPart(arrays[i], m_slicings[i], index);
                    feed.inputs.push_back(asInput(values, arrays[i], m_inputs[i]));
                }
            });
            return feed;
        };
    }

    /// Whether each array that is cut has one row of numbers for each sample.
    [[nodiscard]] bool hasRowsOfSamples() const
    {
        return std::ranges::equal(
            m_slicings, m_inputs, [this](const Slicing& slicing, const ValueInfo& input) {
                return slicing.kind == Slicing::Kind::Whole
                    || (slicing.length == m_lead.length && input.dtype != DType::String);
            });
    }

    /// Draws single rows where they can be put together again, and otherwise whole feeds.
    void draw()
    {
        const std::size_t step = hasRowsOfSamples() ? 1 : m_lead.step;
        for (const std::size_t place : drawnPlaces(divideRoundingUp(m_samples, step),
                                                   divideRoundingUp(m_lead.length, step))) {
            for (std::size_t row = place * step; row < std::min((place + 1) * step, m_lead.length);
                 ++row)
                m_drawn.push_back(row);
        }
        m_samples = std::min(m_samples, m_drawn.size());
    }

    void chooseSlicings(const std::vector<ArrayReader>& arrays)
    {
        for (std::size_t i = 0; i < arrays.size(); ++i)
            m_slicings.push_back(slicingOf(arrays[i], m_inputs[i]));
        shareBatchSize(m_slicings, m_inputs);
        for (std::size_t i = 0; i < arrays.size(); ++i) {
            if (m_slicings[i].step <= m_slicings[i].length)
                continue;
            Shape filled = arrays[i].shape();
            filled.front() = static_cast<std::int64_t>(m_slicings[i].step);
            requireSmallEnoughToMake(filled, m_inputs[i]);
        }

        const auto isCut = [](const Slicing& slicing) {
            return slicing.kind != Slicing::Kind::Whole;
        };
        const auto lead = std::ranges::find_if(m_slicings, isCut);
        const auto odd = std::ranges::find_if(m_slicings, [&](const Slicing& slicing) {
            return isCut(slicing) && slicing.feeds() != lead->feeds();
        });
        if (odd == m_slicings.end()) {
            m_lead = lead == m_slicings.end() ? Slicing{} : *lead;
            return;
        }
        // Arrays of unequal length may still be one feed, just as the model takes it.
        const auto fits = [](const ArrayReader& array, const ValueInfo& input) {
            return fitsInput(array.shape(), input);
        };
        if (!std::ranges::equal(arrays, m_inputs, fits)) {
            throw badInput(arrays[odd - m_slicings.begin()].subject(), " makes ",
                           countOf(odd->feeds(), "feed"), ", but the array for ",
                           inQuotes(m_inputs[lead - m_slicings.begin()].name), " makes ",
                           lead->feeds(), ". Every input needs the same number of samples.");
        }
        std::ranges::fill(m_slicings, Slicing{});
    }

    [[nodiscard]] Feed blankFeed(std::size_t index) const
    {
        const std::size_t first = index * m_lead.step;
        const std::size_t samples = std::min(m_lead.step, m_samples - first);
        const std::size_t perSample = m_labels.numbers.size() / m_lead.length;
        Feed feed{.samples = samples, .padding = m_lead.step - samples};
        for (std::size_t sample = first; sample < first + samples; ++sample)
            std::ranges::copy(
                std::span(m_labels.numbers).subspan(placeInData(sample) * perSample, perSample),
                std::back_inserter(feed.labels));
        return feed;
    }

    [[nodiscard]] Tensor readPart(ArrayReader& array, const Slicing& slicing,
                                  std::size_t index) const
    {
        const std::size_t first = index * m_lead.step;
        const std::size_t start = slicing.length == m_lead.length
            ? placeInData(first)
            : placeInData(first) / m_lead.step * slicing.step;
        const std::size_t count =
            std::min(slicing.step,
                     slicing.length == m_lead.length ? m_samples - first : slicing.length - start);
        if (count > 1 && !m_drawn.empty() && hasRowsOfSamples()) {
            std::vector<Tensor> rows;
            for (const std::size_t place : std::span(m_drawn).subspan(first, count)) {
                array.skipTo(place);
                rows.push_back(array.readRows(1));
            }
            return repeatedToFill(concatenate(rows, 0), slicing.step);
        }
        array.skipTo(start);
        if (slicing.kind == Slicing::Kind::Slices)
            return array.readRows(1).reshaped({array.shape().begin() + 1, array.shape().end()});
        return repeatedToFill(array.readRows(count), slicing.step);
    }

    DataSpec m_spec;
    std::vector<ValueInfo> m_inputs;
    DataFileStamp m_file;
    std::vector<Slicing> m_slicings;
    Slicing m_lead; ///< The array whose rows count as the samples.
    std::size_t m_samples = 0;
    std::vector<std::size_t> m_drawn; ///< Their rows in the lead. Empty: they are the first ones.
    Labels m_labels;
};

} // namespace

std::shared_ptr<const SampleSource> openArrayFile(const DataSpec& spec,
                                                  const std::vector<ValueInfo>& inputs)
{
    return std::make_shared<ArrayFileSource>(spec, inputs);
}

} // namespace quantscope
