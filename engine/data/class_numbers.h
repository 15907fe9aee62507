#pragma once

#include "engine/data/sample_source.h"
#include "engine/data/text/class_column.h"

namespace quantscope {

/// The classes of some samples, with what is known of where they came from.
struct Labels {
    std::vector<std::int64_t> numbers;     ///< Equally many for each sample; none without labels.
    std::vector<std::string> namesInOrder; ///< As in LabelFacts.
    std::string whyUnusable;               ///< As in LabelFacts.
    std::vector<std::string> remarks;
    std::size_t listedClasses = 0; ///< As in LabelFacts.

    /// No labels, for the reason that the clause gives.
    [[nodiscard]] static Labels unusable(const std::string& clause);

    [[nodiscard]] LabelFacts facts() const;
};

/// The number of each of `names`. They are looked up in `classNames`, and the result is unusable
/// unless all are found. Without any list, they are numbered in sorted order. If all are numbers,
/// they are the classes, unless one is too high for that and all are in `classNames`.
[[nodiscard]] Labels numberClasses(const std::vector<std::string>& names,
                                   const std::vector<std::string>& classNames);

/// The same for the names of folders, among which the `empty` ones count in the sorted order too.
/// Numbers that are all in `classNames` are always names.
[[nodiscard]] Labels numberClassFolders(const std::vector<std::string>& names,
                                        const std::vector<std::string>& classNames,
                                        const std::vector<std::string>& empty);

/// Adds the remark that says so, if the classes were numbered in sorted order.
void remarkOnOrder(Labels& labels);

} // namespace quantscope
