#include "engine/data/npy_header.h"

#include "engine/base/error.h"

#include <algorithm>
#include <array>

namespace quantscope {
namespace {

constexpr std::array<std::pair<std::string_view, DType>, 12> typeCodes{{
    {"f2", DType::Float16},
    {"f4", DType::Float32},
    {"f8", DType::Float64},
    {"i1", DType::Int8},
    {"i2", DType::Int16},
    {"i4", DType::Int32},
    {"i8", DType::Int64},
    {"u1", DType::UInt8},
    {"u2", DType::UInt16},
    {"u4", DType::UInt32},
    {"u8", DType::UInt64},
    {"b1", DType::Bool},
}};

constexpr std::size_t maxRank = 64; // NumPy's own limit.
constexpr std::int64_t maxTextLength = 1 << 24;

Error damaged()
{
    return badInput("its .npy header is damaged.");
}

/// The rest of the dictionary, from the start of `key`'s value.
std::string_view valueOf(std::string_view dictionary, std::string_view key)
{
    const std::size_t colon = dictionary.find(':', dictionary.find(key));
    if (colon == std::string_view::npos)
        throw damaged();
    return trimmed(dictionary.substr(colon + 1));
}

void readType(std::string_view value, NpyHeader& header)
{
    if (value.starts_with('['))
        throw badInput("it is a structured array. Save each field as an array of its own.");
    const std::size_t end = value.empty() ? std::string_view::npos : value.find(value[0], 1);
    if (end == std::string_view::npos || end < 2)
        throw damaged();
    std::string_view code = value.substr(1, end - 1);
    header.bigEndian = code.starts_with('>');
    if (code.find_first_of("<>|=") == 0)
        code.remove_prefix(1);
    if (code.starts_with('O')) {
        throw badInput(
            "it is an array of pickled Python objects. Save plain arrays, of text too; samples of "
            "different shapes go in a folder, one file each.");
    }
    if (code.starts_with('U') || code.starts_with('S')) {
        const std::int64_t length = parseInteger(code.substr(1)).value_or(0);
        if (length < 1 || length > maxTextLength)
            throw badInput("its texts must have room for 1 to ", maxTextLength, " characters.");
        header.dtype = DType::String;
        header.isUtf32 = code.starts_with('U');
        header.textBytes = static_cast<std::size_t>(length) * (header.isUtf32 ? 4 : 1);
        return;
    }
    const auto* known =
        std::ranges::find(typeCodes, code, [](const auto& row) { return row.first; });
    if (known == typeCodes.end())
        throw badInput("its type, ", inQuotes(code),
                       ", is not a float, integer, bool or text type.");
    header.dtype = known->second;
}

Shape readShape(std::string_view value)
{
    const std::size_t end = value.find(')');
    if (!value.starts_with('(') || end == std::string_view::npos)
        throw damaged();
    Shape shape;
    for (std::string_view part : split(value.substr(1, end - 1), ',')) {
        part = trimmed(part);
        if (part.ends_with('L')) // Written by Python 2.
            part.remove_suffix(1);
        if (part.empty())
            continue;
        const std::optional<std::int64_t> length = parseInteger(part);
        if (!length || *length < 0 || shape.size() == maxRank)
            throw damaged();
        shape.push_back(*length);
    }
    return shape;
}

} // namespace

NpyHeader parseNpyHeader(std::string_view dictionary)
{
    NpyHeader header;
    readType(valueOf(dictionary, "descr"), header);
    header.fortranOrder = valueOf(dictionary, "fortran_order").starts_with("True");
    header.shape = readShape(valueOf(dictionary, "shape"));
    return header;
}

} // namespace quantscope
