#include "engine/base/input_file.h"
#include "tests/conformance/suite.h"

#include <algorithm>

namespace quantscope::conformance {
namespace {

/// One line of vectors.json: a flat object of plain strings, integers and arrays of integers.
class Case {
public:
    explicit Case(std::string_view line)
        : m_line(line)
    {
    }

    /// Without its quotes or brackets; empty where the key is absent.
    [[nodiscard]] std::string text(const std::string& key) const
    {
        const std::size_t at = m_line.find('"' + key + "\":");
        if (at == std::string::npos)
            return {};
        const std::string rest = m_line.substr(at + key.size() + 3);
        if (rest.front() == '[' || rest.front() == '"')
            return rest.substr(1, rest.find_first_of("]\"", 1) - 1);
        return rest.substr(0, rest.find_first_of(",}"));
    }

    template <typename T>
    [[nodiscard]] std::vector<T> integers(const std::string& key) const
    {
        std::vector<T> values;
        const std::string list = text(key);
        for (const std::string_view item : split(list, ',')) {
            if (const std::optional<std::int64_t> value = parseInteger(item))
                values.push_back(static_cast<T>(*value));
        }
        return values;
    }

    [[nodiscard]] std::vector<float> floats(const std::string& key) const
    {
        const std::vector<std::uint32_t> bits = integers<std::uint32_t>(key);
        std::vector<float> values(bits.size());
        std::ranges::transform(bits, values.begin(),
                               [](std::uint32_t each) { return std::bit_cast<float>(each); });
        return values;
    }

private:
    std::string m_line;
};

/// The convention and scheme that lead to the case's rule, so that the choice of rule is checked
/// too.
Rounding roundingOf(const Case& recorded, Format format, const Grouping& grouping)
{
    constexpr std::array<std::string_view, 4> rules{"divide", "fma", "add-round", "round-add"};
    Convention convention =
        recorded.text("convention") == "onnx" ? Convention::Onnx : Convention::PyTorch;
    if (!recorded.text("quant_min").empty())
        convention = Convention::PyTorchDecomposed;
    const Rounding rounding =
        roundingFor(convention, {.format = format, .granularity = grouping.granularity});
    if (rules.at(static_cast<std::size_t>(rounding)) != recorded.text("rule"))
        throw failure("the convention does not lead to the rule ", recorded.text("rule"));
    return rounding;
}

void run(const Case& recorded, Format format, const Backend& backend)
{
    const auto shape = recorded.integers<std::int64_t>("shape");
    const std::optional<std::int64_t> axis = parseInteger(recorded.text("axis"));
    const std::int64_t block = parseInteger(recorded.text("block_size")).value_or(0);
    const Grouping grouping = block > 0 ? Grouping::perBlock(shape, axis.value_or(0), block)
                                        : Grouping::byChannel(shape, axis);
    QuantParams params{format, fullCodeRange(format), grouping, recorded.floats("scale"),
                       recorded.integers<std::int32_t>("zero_point")};
    if (recorded.text("convention") == "pytorch-float-zp") {
        params.floatZeroPoints = recorded.floats("zero_point");
        std::ranges::fill(params.zeroPoints, 0);
    }
    if (const auto lowest = recorded.integers<std::int32_t>("quant_min"); !lowest.empty())
        params.codes = {lowest.front(), recorded.integers<std::int32_t>("quant_max").at(0)};
    params.roundBy(roundingOf(recorded, format, grouping));

    const QuantizedTensor quantized =
        backend.quantize(Tensor::from(shape, recorded.floats("input")), params);
    requireEqual("codes", unpackCodes(quantized.codes),
                 recorded.integers<std::int32_t>("expected_q"));
    if (const auto packed = recorded.integers<std::uint8_t>("expected_packed"); !packed.empty())
        requireEqual("packed", quantized.codes.values<std::uint8_t>(),
                     std::span<const std::uint8_t>(packed));
    requireEqual("dequantized bits", comparable(backend.dequantize(quantized).values<float>()),
                 comparable(recorded.floats("expected_dequant")));
}

/// Values that Model Optimizer's own functions gave.
std::vector<Check> modelOptValues()
{
    struct Worked {
        const char* scheme;
        std::vector<float> input;
        std::vector<float> expected;
    };
    const std::vector<Worked> table{
        {"int8:amax=1",
         {-2, 0.5F, 0.3F},
         {floatOf(0xbf810204), floatOf(0x3f010204), floatOf(0x3e993265)}},
        {"int8:narrow:amax=1", {-2}, {-1}},
        {"uint8:amax=1", {0.5F}, {floatOf(0x3f008081)}},
        {"int4:amax=7", {-9, 2.5F, 3.5F}, {-8, 2, 4}},
        {"int8:amax=0", {3, 0.5F}, {0, 0}},
        {"fp8e4m3:amax=448", {17, 19, 500}, {16, 20, 448}},
        {"fp8e4m3:amax=1", {0.3F}, {floatOf(0x3e924925)}},
        {"fp8e4m3:amax=0", {0.3F}, {floatOf(0x3e924925)}}};
    std::vector<Check> checks;
    checks.reserve(table.size());
    for (const Worked& worked : table) {
        checks.push_back(
            {concat("modelopt/", worked.scheme), [worked](const Backend& backend) {
                 const Tensor input = Tensor::from({std::ssize(worked.input)}, worked.input);
                 const Quantizer quantizer =
                     Quantizer::fit(parseScheme(worked.scheme, Role::Array), Role::Array,
                                    input.shape(), {}, Convention::ModelOpt);
                 requireEqual(
                     "bits",
                     comparable(
                         backend.dequantize(backend.quantize(input, quantizer)).values<float>()),
                     comparable(worked.expected));
             }});
    }
    return checks;
}

} // namespace

std::vector<Check> recordedVectors()
{
    std::vector<Check> checks = modelOptValues();
    const MappedFile file(VECTORS_FILE);
    for (const std::string_view line : split(file.text(), '\n')) {
        const Case recorded(line);
        const auto format =
            std::ranges::find(formats(), recorded.text("dtype"),
                              [](const FormatInfo& info) { return nameOf(info.storage); });
        if (format != formats().end() && recorded.text("saturate") != "0")
            checks.push_back(
                {recorded.text("name"), std::bind_front(run, recorded, format->format)});
    }
    return checks;
}

} // namespace quantscope::conformance
