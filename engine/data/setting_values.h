#pragma once

#include "engine/base/error.h"
#include "engine/data/preprocessing.h"

#include <nlohmann/json.hpp>

namespace quantscope {

/// Reads the values in a JSON object of settings. A value that is missing or not valid is
/// refused with a clause that names its key.
class SettingValues {
public:
    explicit SettingValues(nlohmann::json object);

    /// Says whether the key is there, and is not null.
    [[nodiscard]] bool has(const char* key) const;
    [[nodiscard]] const nlohmann::json& at(const char* key) const;

    /// A switch that is missing or null is off.
    [[nodiscard]] bool isOn(const char* key) const;
    [[nodiscard]] double positive(const char* key) const;

    /// Reads a number of pixels.
    [[nodiscard]] std::int64_t length(const char* key) const;

    /// Checks a number of pixels that is part of the key's value, or was computed from it.
    [[nodiscard]] std::int64_t lengthIn(const char* key, const nlohmann::json& part) const;

    /// Reads one number for a square, a list of height and width, or an object with those keys.
    [[nodiscard]] Preprocessing::Size size(const char* key) const;

    /// Reads one number for all channels, or one for each of three.
    [[nodiscard]] std::vector<double> perChannel(const char* key) const;

    [[nodiscard]] Error refusal(const char* key) const;

private:
    nlohmann::json m_object;
};

} // namespace quantscope
