#pragma once

#include "engine/base/error.h"
#include "engine/data/text/unicode.h"

#include <nlohmann/json.hpp>

namespace quantscope {

/// Returns what `read` makes of the JSON in the file. A fault in either names the file.
template <typename Reader>
auto readJsonFile(const Path& path, const Reader& read)
{
    const std::string text = readTextFile(path);
    return about(shown(path), [&] {
        try {
            return read(nlohmann::json::parse(text));
        } catch (const nlohmann::json::parse_error& error) {
            throw badInput("it is not JSON, from byte ", error.byte, " on. Download it again.");
        } catch (const nlohmann::json::exception&) {
            throw badInput("it lacks a key that such a file has, or one is of the wrong type.");
        }
    });
}

/// Returns the value under the key, or null if there is none or `json` is no object.
inline const nlohmann::json& partOf(const nlohmann::json& json, const char* key)
{
    static const nlohmann::json none;
    return json.contains(key) ? json[key] : none;
}

/// `fallback` also where the key holds null.
template <typename T>
T valueOr(const nlohmann::json& object, const char* key, T fallback)
{
    return object.contains(key) && !object[key].is_null() ? object[key].get<T>()
                                                          : std::move(fallback);
}

} // namespace quantscope
