#pragma once

#include "engine/base/error.h"

#include <type_traits>

namespace quantscope {

/// Runs `action`, which reads mapped files. If `files.requireUnchanged()` objects before or after,
/// that error takes the place of whatever came of the half-read bytes: a result, or another error.
template <typename Files, typename Action>
auto whileUnchanged(const Files& files, const Action& action)
{
    const auto run = [&] {
        files.requireUnchanged();
        try {
            return action();
        } catch (const Error& error) {
            if (error.kind() != Error::Kind::Cancelled)
                files.requireUnchanged();
            throw;
        }
    };
    if constexpr (std::is_void_v<decltype(action())>) {
        run();
        files.requireUnchanged();
    } else {
        auto result = run();
        files.requireUnchanged();
        return result;
    }
}

} // namespace quantscope
