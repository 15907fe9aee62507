#pragma once

#include <string>
#include <vector>

namespace quantscope {

/// Text in aligned columns.
class TextTable {
public:
    /// A heading that starts with '>' makes a right-aligned column.
    explicit TextTable(std::vector<std::string> headings);

    /// Control characters in the cells are spelled out.
    void add(std::vector<std::string> cells);

    [[nodiscard]] std::string text() const;

private:
    std::vector<bool> m_alignRight;
    std::vector<std::vector<std::string>> m_rows;
};

} // namespace quantscope
