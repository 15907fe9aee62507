#include "engine/base/error.h"
#include "engine/data/text/data_table.h"
#include "engine/data/text/text_columns.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace quantscope {
namespace {

/// Adds one line to a table as it is parsed. A tree of the line could take many times its size.
class JsonLineReader final : public nlohmann::json::json_sax_t {
public:
    explicit JsonLineReader(DataTable& table)
        : m_table(table)
    {
    }

    bool null() override { return !m_keys.empty(); }
    bool boolean(bool /*value*/) override { return !m_keys.empty(); }
    bool binary(binary_t& /*value*/) override { return false; }
    bool number_integer(number_integer_t value) override { return number(value); }
    bool number_unsigned(number_unsigned_t value) override { return number(value); }
    bool number_float(number_float_t /*value*/, const string_t& text) override
    {
        return number(text);
    }

    bool string(string_t& value) override
    {
        if (!isInList()) {
            cellAt(columnHere()) = std::move(value);
        } else if (m_keys.back().empty() || namesTurnText(m_keys.back())) {
            std::string& cell = cellAt(m_listColumn);
            if (!m_hasText)
                cell.clear();
            if (cell.empty())
                cell = std::move(value);
            else if (!value.empty())
                cell.append(1, m_keys.back().empty() && !m_isChat ? ' ' : '\n').append(value);
            m_hasText = true;
        } else if (!m_hasText && !m_isChat && cellAt(m_listColumn).empty()) {
            cellAt(m_listColumn) = std::move(value);
        }
        return true;
    }

    bool key(string_t& name) override
    {
        constexpr std::size_t longestKey = 256; // It is copied for each value below it.
        m_keys.back() = name.substr(0, longestKey);
        m_isChat |= isInList() && namesSpeaker(name);
        return true;
    }

    bool start_object(std::size_t /*size*/) override { return open({}); }
    bool end_object() override
    {
        m_keys.pop_back();
        return true;
    }

    bool start_array(std::size_t /*size*/) override
    {
        if (isInList())
            return open(m_keys.back());
        m_listColumn = columnHere();
        m_listDepth = m_keys.size();
        m_isChat = namesChat(m_table.headings[m_listColumn]);
        m_hasText = false;
        return open({});
    }

    bool end_array() override
    {
        m_keys.pop_back();
        if (m_keys.size() != m_listDepth)
            return true;
        using enum DataTable::List;
        const DataTable::List withText = m_isChat ? Chat : Texts;
        const DataTable::List without = cellAt(m_listColumn).empty() ? Opaque : Unknown;
        DataTable::List& kind = m_table.lists[m_listColumn];
        kind = std::max(kind, m_hasText ? withText : without);
        m_listDepth = SIZE_MAX;
        return true;
    }

    bool parse_error(std::size_t /*place*/, const std::string& /*token*/,
                     const nlohmann::json::exception& /*error*/) override
    {
        return false;
    }

private:
    [[nodiscard]] bool isInList() const { return m_listDepth != SIZE_MAX; }

    bool open(std::string name)
    {
        constexpr std::size_t mostLevels = 64;
        if (m_keys.size() == mostLevels)
            throw badInput("line ", m_table.rows.back().line, " is nested more than ", mostLevels,
                           " levels deep.");
        m_keys.push_back(std::move(name));
        return true;
    }

    template <typename Number>
    bool number(const Number& value)
    {
        if (!m_keys.empty() && !isInList())
            cellAt(columnHere()) = concat(value);
        return !m_keys.empty();
    }

    std::size_t columnHere()
    {
        std::string heading = m_keys.empty() ? "text" : m_keys.front();
        for (std::size_t level = 1; level < m_keys.size(); ++level)
            heading += '.' + m_keys[level];
        std::vector<std::string>& headings = m_table.headings;
        const std::size_t column = std::ranges::find(headings, heading) - headings.begin();
        constexpr std::size_t mostKeys = 256;
        if (column < headings.size())
            return column;
        // Nested objects can have any number of keys, so the further ones share their parent's.
        if (m_keys.size() > 1 && column >= mostKeys / 2)
            heading = m_keys.front() + ".*";
        if (const auto found = std::ranges::find(headings, heading); found != headings.end())
            return found - headings.begin();
        if (column >= mostKeys)
            throw badInput("its lines have more than ", mostKeys, " different keys.");
        headings.push_back(heading);
        return column;
    }

    std::string& cellAt(std::size_t column)
    {
        std::vector<std::string>& cells = m_table.rows.back().cells;
        cells.resize(std::max(cells.size(), column + 1));
        return cells[column];
    }

    DataTable& m_table;
    /// For each open object its current key, and for each open array the key that it is under.
    /// That of the outermost array is empty.
    std::vector<std::string> m_keys;
    std::size_t m_listDepth = SIZE_MAX; ///< How many levels lie around the outermost open array.
    std::size_t m_listColumn = 0;
    bool m_isChat = false;
    bool m_hasText = false;
};

} // namespace

DataTable readJsonLines(std::string_view text)
{
    DataTable table{.isJson = true};
    std::size_t line = 0;
    for (const std::string_view content : split(text, '\n')) {
        ++line;
        if (trimmed(content).empty())
            continue;
        table.rows.push_back({.line = line, .cells = {}});
        if (JsonLineReader reader(table); !nlohmann::json::sax_parse(content, &reader))
            throw badInput("line ", line, " is not one JSON object or string.");
    }
    return table;
}

} // namespace quantscope
