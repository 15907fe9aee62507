#pragma once

#include "engine/data/sample_source.h"

#include <array>
#include <map>
#include <span>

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

/// The whole number from 0 on that `text` spells, also as 3.0, 3,0 or 3.000e+00.
[[nodiscard]] std::optional<std::int64_t> classNumberIn(std::string text);

/// Looks names up in a model's list of classes.
class ClassIndex {
public:
    explicit ClassIndex(const std::vector<std::string>& classNames);

    /// A line such as "n01440764 tench, Tinca tinca" is found by all of it or by any of its three
    /// parts, in any letter case and with underscores for spaces. Unset unless one line fits best.
    /// The class's own number may follow, since the name in a list's "dress 3" may include it.
    [[nodiscard]] std::optional<std::int64_t> find(const std::string& name) const;

private:
    /// From the strictest spelling to the loosest. Unset where lines share one.
    std::array<std::map<std::string, std::optional<std::int64_t>>, 4> m_spellings;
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
