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

void run(const Case& recorded, Format format, const Backend& backend)
{
    const auto shape = recorded.integers<std::int64_t>("shape");
    const std::optional<std::int64_t> axis = parseInteger(recorded.text("axis"));
    const std::int64_t block = parseInteger(recorded.text("block_size")).value_or(0);
    const Grouping grouping = block > 0 ? Grouping::perBlock(shape, axis.value_or(0), block)
                                        : Grouping::byChannel(shape, axis);
    const QuantParams params{format, fullCodeRange(format), grouping, recorded.floats("scale"),
                             recorded.integers<std::int32_t>("zero_point")};

    const QuantizedTensor quantized =
        backend.quantize(Tensor::from(shape, recorded.floats("input")), params);
    requireEqual("codes", unpackCodes(quantized.codes),
                 recorded.integers<std::int32_t>("expected_q"));
    if (const auto packed = recorded.integers<std::uint8_t>("expected_packed"); !packed.empty())
        requireEqual("packed", quantized.codes.values<std::uint8_t>(),
                     std::span<const std::uint8_t>(packed));
    const auto expected = recorded.integers<std::uint32_t>("expected_dequant");
    requireEqual("dequantized bits", backend.dequantize(quantized).values<std::uint32_t>(),
                 std::span<const std::uint32_t>(expected));
}

} // namespace

std::vector<Check> recordedVectors()
{
    std::vector<Check> checks;
    const MappedFile file(VECTORS_FILE);
    for (const std::string_view line : split(file.text(), '\n')) {
        const Case recorded(line);
        const auto format = std::ranges::find(formats(), recorded.text("dtype"), &FormatInfo::name);
        if (recorded.text("convention") == "onnx" && format != formats().end())
            checks.push_back(
                {recorded.text("name"), std::bind_front(run, recorded, format->format)});
    }
    return checks;
}

} // namespace quantscope::conformance
