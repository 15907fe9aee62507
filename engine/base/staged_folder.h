#pragma once

#include "engine/base/input_file.h"

#include <functional>
#include <memory>
#include <vector>

namespace quantscope {

/// A folder that appears whole or not at all. It is filled in a hidden folder beside the
/// destination, and `commit()` puts it in the place of whatever was there.
class StagedFolder {
public:
    /// Throws unless the destination is new, or holds no input and only files that `isReplaceable`
    /// accepts, by their paths within it.
    StagedFolder(const Path& destination, std::vector<Path> inputs,
                 std::function<bool(const Path&)> isReplaceable);

    /// Where the folder lies until it is committed.
    [[nodiscard]] Path stagedPath() const { return *m_scratch / "new"; }

    void commit() const;

private:
    void requireReplaceable() const;

    Path m_given;
    Path m_destination;
    std::vector<Path> m_inputs;
    std::function<bool(const Path&)> m_isReplaceable;
    std::shared_ptr<const Path> m_scratch;
};

} // namespace quantscope
