#include "engine/report/text_table.h"

#include "engine/base/text.h"

#include <algorithm>

namespace quantscope {
namespace {

/// In characters: the continuation bytes of UTF-8 take no room.
std::size_t widthOf(const std::string& text)
{
    return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0U) != 0x80U; });
}

} // namespace

TextTable::TextTable(std::vector<std::string> headings)
{
    for (std::string& heading : headings) {
        m_alignRight.push_back(heading.starts_with('>'));
        heading.erase(0, m_alignRight.back() ? 1 : 0);
    }
    m_rows.push_back(std::move(headings));
}

void TextTable::add(std::vector<std::string> cells)
{
    cells.resize(m_alignRight.size());
    for (std::string& cell : cells)
        cell = printable(cell);
    m_rows.push_back(std::move(cells));
}

std::string TextTable::text() const
{
    std::vector<std::size_t> widths(m_alignRight.size());
    for (const std::vector<std::string>& row : m_rows) {
        for (std::size_t i = 0; i < row.size(); ++i)
            widths[i] = std::max(widths[i], widthOf(row[i]));
    }
    std::string text;
    for (const std::vector<std::string>& row : m_rows) {
        std::string line;
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::string gap(widths[i] - widthOf(row[i]), ' ');
            line += (m_alignRight[i] ? gap + row[i] : row[i] + gap) + "  ";
        }
        line.erase(line.find_last_not_of(' ') + 1);
        text += line + '\n';
    }
    return text;
}

} // namespace quantscope
