#include "engine/base/csv.h"

#include "engine/base/text.h"

#include <cmath>

namespace quantscope {

std::string csvLine(const std::vector<std::string>& cells)
{
    std::string line;
    for (const std::string& cell : cells) {
        const bool isFormula =
            (trimmed(cell).find_first_of("=+-@") == 0 || cell.find_first_of("\t\r") == 0)
            && !std::isfinite(parseReal(cell).value_or(NAN));
        const bool isQuoted = isFormula || cell.find_first_of(",;\t\"\r\n") != std::string::npos;
        line +=
            concat(&cell == cells.data() ? "" : ",", isQuoted ? "\"" : "", isFormula ? "'" : "");
        for (const char c : cell)
            line.append(c == '"' ? 2 : 1, c);
        line += isQuoted ? "\"" : "";
    }
    return line + "\r\n";
}

} // namespace quantscope
