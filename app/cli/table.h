#pragma once

#include <string>
#include <vector>

namespace quantscope::cli {

/// Text in aligned columns.
class Table {
public:
    /// A heading that starts with '>' makes a right-aligned column.
    explicit Table(std::vector<std::string> headings);

    /// Control characters in the cells are spelled out.
    void add(std::vector<std::string> cells);

    [[nodiscard]] std::string text() const;

private:
    std::vector<bool> m_alignRight;
    std::vector<std::vector<std::string>> m_rows;
};

} // namespace quantscope::cli
