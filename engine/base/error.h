#pragma once

#include "engine/base/text.h"

#include <stdexcept>
#include <string>

namespace quantscope {

/// The one exception the engine throws. Its message names the file, tensor or option at fault
/// and is fit to show to a user as it is.
class Error : public std::runtime_error {
public:
    enum class Kind {
        BadInput, ///< The user can put it right.
        Failure,
        Cancelled,
    };

    Error(Kind kind, const std::string& message)
        : std::runtime_error(message)
        , m_kind(kind)
    {
    }

    /// Any exception as an Error. That of another library is put into a sentence.
    [[nodiscard]] static Error from(const std::exception& exception);

    [[nodiscard]] Kind kind() const { return m_kind; }

private:
    Kind m_kind;
};

/// What another library's exception says, as one clause without the places in that library's source
/// code. Where its text names only a C++ function, the kind of fault is described instead.
[[nodiscard]] std::string complaintOf(const std::exception& exception);

template <typename... Parts>
[[nodiscard]] Error badInput(const Parts&... parts)
{
    return {Error::Kind::BadInput, concat(parts...)};
}

template <typename... Parts>
[[nodiscard]] Error failure(const Parts&... parts)
{
    return {Error::Kind::Failure, concat(parts...)};
}

/// Runs `action`; an Error from it gets "`subject`: " put before its message.
template <typename Action>
decltype(auto) about(const std::string& subject, const Action& action)
{
    try {
        return action();
    } catch (const Error& error) {
        if (error.kind() == Error::Kind::Cancelled)
            throw;
        throw Error(error.kind(), concat(subject, ": ", error.what()));
    }
}

} // namespace quantscope
