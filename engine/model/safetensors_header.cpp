#include "engine/model/safetensors_header.h"

#include "engine/base/error.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

namespace quantscope {
namespace {

/// The format's own limit.
constexpr std::uint64_t maxSafetensorsHeader = 100'000'000;

DType typeCalled(const std::string& name)
{
    constexpr std::array<std::pair<std::string_view, DType>, 3> types{
        {{"F32", DType::Float32}, {"F16", DType::Float16}, {"BF16", DType::BFloat16}}};
    const auto* found = std::ranges::find(types, name, [](const auto& row) { return row.first; });
    return found != types.end() ? found->second : DType::Undefined;
}

SafetensorsEntry entryFrom(const std::string& name, const nlohmann::json& json,
                           std::size_t dataStart, std::size_t fileSize)
{
    const auto isCounts = [&json](const char* key) {
        return json.contains(key) && json[key].is_array()
            && std::ranges::all_of(
                   json[key], [](const nlohmann::json& item) { return item.is_number_unsigned(); });
    };
    if (!json.contains("dtype") || !json["dtype"].is_string() || !isCounts("shape")
        || !isCounts("data_offsets") || json["data_offsets"].size() != 2)
        throw badInput("its header is damaged: the entry ", inQuotes(name),
                       " lacks a type, a shape or its offsets.");
    const auto [first, end] = json["data_offsets"].get<std::array<std::uint64_t, 2>>();
    if (end > fileSize - dataStart)
        throw badInput("it is cut short: the tensor ", inQuotes(name), " ends beyond the file's ",
                       fileSize, " bytes. Download it again.");
    SafetensorsEntry entry{name, typeCalled(json["dtype"].get<std::string>()),
                           json["shape"].get<Shape>(), dataStart + first};
    const std::size_t needed = storageBytes(entry.dtype, elementCount(entry.shape));
    if (first > end || (entry.dtype != DType::Undefined && end - first != needed))
        throw badInput("its header is damaged: the offsets of ", inQuotes(name),
                       " do not suit its shape, ", toString(entry.shape), '.');
    return entry;
}

} // namespace

std::vector<SafetensorsEntry> parseSafetensorsHeader(std::string_view file)
{
    std::uint64_t length = 0;
    if (file.starts_with("version https://git-lfs"))
        throw badInput("it is a Git LFS pointer. Fetch it with 'git lfs pull'.");
    if (file.size() <= sizeof length || file[sizeof length] != '{')
        throw badInput("it does not start with a safetensors header. Download it again.");
    std::memcpy(&length, file.data(), sizeof length);
    if (length > maxSafetensorsHeader || length > file.size() - sizeof length)
        throw badInput("its header is damaged or cut short: it claims ", length,
                       " bytes. Download it again.");
    const nlohmann::json header =
        nlohmann::json::parse(file.substr(sizeof length, length), nullptr, false);
    if (!header.is_object())
        throw badInput("its header is damaged: it is not JSON. Download it again.");
    std::vector<SafetensorsEntry> entries;
    for (const auto& item : header.items()) {
        if (item.key() != "__metadata__")
            entries.push_back(
                entryFrom(item.key(), item.value(), sizeof length + length, file.size()));
    }
    return entries;
}

} // namespace quantscope
